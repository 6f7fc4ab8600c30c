//! Which task may start next: a graph of tasks that draw slots from budgets.
//!
//! [`Schedule`] is a plain value that knows nothing of what a task does. One loop,
//! [`Schedule::drive`], owns it. An edge is satisfied when its task has ended, however it ended; what
//! a failure means for the next task is for that task to decide.

use std::collections::VecDeque;
use std::future::Future;

use futures::stream::{FuturesUnordered, StreamExt};

use crate::base::Interrupt;

/// A task of a [`Schedule`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskId(usize);

/// A budget of a [`Schedule`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct BudgetId(usize);

pub(crate) struct Schedule<T> {
    tasks: Vec<Task<T>>,
    budgets: Vec<Budget>,
}

struct Task<T> {
    work: T,
    budget: BudgetId,
    weight: usize,
    unmet: usize,
    /// Of the tasks that are ready, one of a higher rank starts first.
    rank: usize,
    followers: Vec<TaskId>,
}

struct Budget {
    free: usize,
    /// By rank, then first come, first served: no lighter task of its rank overtakes the head.
    ready: VecDeque<TaskId>,
}

impl<T: Copy> Schedule<T> {
    pub(crate) fn new() -> Self {
        Self { tasks: Vec::new(), budgets: Vec::new() }
    }

    pub(crate) fn budget(&mut self, slots: usize) -> BudgetId {
        self.budgets.push(Budget { free: slots.max(1), ready: VecDeque::new() });
        BudgetId(self.budgets.len() - 1)
    }

    /// Adds a task. Tasks that become ready together start in the order they were added.
    pub(crate) fn task(&mut self, work: T, budget: BudgetId, weight: usize) -> TaskId {
        let weight = weight.clamp(1, self.budgets[budget.0].free);
        self.tasks.push(Task { work, budget, weight, unmet: 0, rank: 0, followers: Vec::new() });
        TaskId(self.tasks.len() - 1)
    }

    /// Makes `then` wait for `first`.
    pub(crate) fn order(&mut self, first: TaskId, then: TaskId) {
        self.tasks[first.0].followers.push(then);
        self.tasks[then.0].unmet += 1;
    }

    /// Lets the task with the longest chain behind it go first, since no run is shorter than that.
    pub(crate) fn rank_by_chain(&mut self) {
        for at in self.in_order().into_iter().rev() {
            let behind = self.tasks[at].followers.iter().map(|id| self.tasks[id.0].rank + 1);
            self.tasks[at].rank = behind.max().unwrap_or(0);
        }
    }

    /// How the tasks that `count` would run without budgets, if each took as long as any other and
    /// the rest took no time: the most that run at once, and the longest chain.
    pub(crate) fn shape(&self, counts: impl Fn(T) -> bool) -> (usize, Vec<T>) {
        // For each task, how many rounds go before it, and the last task of the last of them.
        let mut before = vec![(0, None); self.tasks.len()];
        let (mut widths, mut last) = (Vec::new(), None);
        for at in self.in_order() {
            let mut done = before[at];
            if counts(self.tasks[at].work) {
                if widths.len() == done.0 {
                    widths.push(0);
                    last = Some(at);
                }
                widths[done.0] += 1;
                done = (done.0 + 1, Some(at));
            }
            for &TaskId(follower) in &self.tasks[at].followers {
                if done.0 > before[follower].0 {
                    before[follower] = done;
                }
            }
        }
        let chain = std::iter::successors(last, |at| before[*at].1);
        let mut chain: Vec<_> = chain.map(|at| self.tasks[at].work).collect();
        chain.reverse();
        (widths.into_iter().max().unwrap_or(0), chain)
    }

    /// The positions of the tasks, each after all that it waits for.
    fn in_order(&self) -> Vec<usize> {
        let mut unmet: Vec<_> = self.tasks.iter().map(|task| task.unmet).collect();
        let mut order: Vec<_> = (0..unmet.len()).filter(|at| unmet[*at] == 0).collect();
        let mut next = 0;
        while let Some(&at) = order.get(next) {
            next += 1;
            for &TaskId(follower) in &self.tasks[at].followers {
                unmet[follower] -= 1;
                order.extend((unmet[follower] == 0).then_some(follower));
            }
        }
        order
    }

    /// Runs every task, which `start` makes from its work and its rank. Once `stop` is raised it
    /// starts no more, and waits for those that run.
    pub(crate) async fn drive<F: Future<Output = ()>>(
        mut self,
        stop: &Interrupt,
        start: impl Fn(T, usize) -> F,
    ) {
        for id in (0..self.tasks.len()).map(TaskId) {
            self.enqueue_if_ready(id);
        }
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(id) = self.admit().filter(|_| !stop.is_raised()) {
                let work = start(self.tasks[id.0].work, self.tasks[id.0].rank);
                running.push(async move {
                    work.await;
                    id
                });
            }
            let Some(ended) = running.next().await else { return };
            self.finish(ended);
        }
    }

    fn enqueue_if_ready(&mut self, id: TaskId) {
        let task = &self.tasks[id.0];
        if task.unmet == 0 {
            let ready = &mut self.budgets[task.budget.0].ready;
            ready.insert(ready.partition_point(|other| self.tasks[other.0].rank >= task.rank), id);
        }
    }

    fn admit(&mut self) -> Option<TaskId> {
        self.budgets.iter_mut().find_map(|budget| {
            budget.free = budget.free.checked_sub(self.tasks[budget.ready.front()?.0].weight)?;
            budget.ready.pop_front()
        })
    }

    fn finish(&mut self, id: TaskId) {
        let task = &mut self.tasks[id.0];
        self.budgets[task.budget.0].free += task.weight;
        let mut followers = std::mem::take(&mut task.followers);
        followers.sort_unstable();
        for follower in followers {
            self.tasks[follower.0].unmet -= 1;
            self.enqueue_if_ready(follower);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::task::Poll;

    use futures::executor::block_on;
    use futures::future::poll_fn;

    use super::*;

    /// Runs tasks that each take one turn of the executor, and lists their starts and ends.
    fn trace(schedule: Schedule<char>, stop_after: Option<char>) -> String {
        let (seen, stop) = (RefCell::new(Vec::new()), Interrupt::default());
        block_on(schedule.drive(&stop, |name, _| {
            seen.borrow_mut().push(format!("+{name}"));
            let (seen, stop, mut has_waited) = (&seen, &stop, false);
            poll_fn(move |context| {
                if !std::mem::replace(&mut has_waited, true) {
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
                seen.borrow_mut().push(format!("-{name}"));
                if stop_after == Some(name) {
                    stop.raise();
                }
                Poll::Ready(())
            })
        }));
        seen.take().join(" ")
    }

    fn weighted(slots: usize, weights: &[usize]) -> Schedule<char> {
        let mut schedule = Schedule::new();
        let budget = schedule.budget(slots);
        for (name, weight) in ('a'..).zip(weights) {
            schedule.task(name, budget, *weight);
        }
        schedule
    }

    #[test]
    fn ranked_by_chain_the_task_with_the_most_behind_it_goes_first() {
        let mut schedule = Schedule::new();
        let budget = schedule.budget(1);
        let tasks = ['a', 'b', 'c', 'd', 'e', 'f'].map(|name| schedule.task(name, budget, 1));
        for (first, then) in [(1, 2), (3, 4), (4, 5)] {
            schedule.order(tasks[first], tasks[then]);
        }
        schedule.rank_by_chain();
        assert_eq!(trace(schedule, None), "+d -d +b -b +e -e +a -a +c -c +f -f");
    }

    #[test]
    fn the_shape_goes_through_tasks_that_do_not_count() {
        let mut schedule = weighted(1, &[1; 7]);
        for (first, then) in [(0, 1), (1, 2), (1, 3), (1, 4), (4, 5), (6, 5)] {
            schedule.order(TaskId(first), TaskId(then));
        }
        assert_eq!(schedule.shape(|name| name != 'b'), (3, vec!['a', 'e', 'f']));
        assert_eq!(schedule.shape(|_| false), (0, vec![]));
    }

    #[test]
    fn a_free_slot_is_used_at_once() {
        assert_eq!(trace(weighted(2, &[1, 0, 1]), None), "+a +b -a +c -b -c");
    }

    #[test]
    fn a_heavy_task_runs_alone_and_is_not_overtaken() {
        assert_eq!(trace(weighted(2, &[1, 9, 1]), None), "+a -a +b -b +c -c");
    }

    #[test]
    fn a_task_waits_for_every_edge() {
        let mut schedule = weighted(3, &[1, 1, 1]);
        schedule.order(TaskId(1), TaskId(0));
        schedule.order(TaskId(2), TaskId(0));
        assert_eq!(trace(schedule, None), "+b +c -b -c +a -a");
    }

    #[test]
    fn a_full_budget_does_not_hold_up_another() {
        let mut schedule = weighted(1, &[1, 1]);
        let other = schedule.budget(1);
        schedule.task('p', other, 1);
        assert_eq!(trace(schedule, None), "+a +p -a +b -p -b");
    }

    #[test]
    fn nothing_starts_after_a_stop_and_what_runs_is_awaited() {
        assert_eq!(trace(weighted(2, &[1, 1, 1]), Some('a')), "+a +b -a -b");
    }
}
