//! Walking a history in an order that no wrong clock can upset.

/// The numbers `0..count` of some commits, each before all its `parents`.
///
/// `git log` goes by date, and a wrong clock puts a parent before its child. This order cannot.
pub(super) fn children_first<I: Iterator<Item = usize>>(
    count: usize,
    parents: impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut children = vec![0_usize; count];
    for parent in (0..count).flat_map(&parents) {
        children[parent] += 1;
    }
    let mut ready: Vec<_> = (0..count).filter(|commit| children[*commit] == 0).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(commit) = ready.pop() {
        order.push(commit);
        for parent in parents(commit) {
            children[parent] -= 1;
            if children[parent] == 0 {
                ready.push(parent);
            }
        }
    }
    order
}
