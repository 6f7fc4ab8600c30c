//! Editing the list of a server's refs before libgit2 sees it. Each packet keeps its length.

use std::sync::Arc;

use dispat_core::base::RefName;

const LENGTH_DIGITS: usize = 4;
const ID_DIGITS: usize = 40;

/// The refs that libgit2 is shown.
#[derive(Clone)]
pub(super) enum View {
    /// All of them.
    Whole,
    /// Only these. Before a push libgit2 reads every tree of every advertised commit that it has, to
    /// learn what it may leave out. That is slow with many tags, and fails in a treeless clone.
    Only(Arc<[RefName]>),
}

impl View {
    /// The view for a push of `names`. Only a branch can share history with other refs.
    pub(super) fn for_push(names: Arc<[RefName]>) -> Self {
        let has_branch = names.iter().any(|name| name.as_str().starts_with(RefName::BRANCHES));
        if has_branch { Self::Whole } else { Self::Only(names) }
    }

    /// Edits `advertisement`. What is malformed stays, for libgit2 to refuse.
    pub(super) fn apply(&self, mut advertisement: Vec<u8>) -> Vec<u8> {
        replace_invalid_utf8(&mut advertisement);
        let Self::Only(names) = self else { return advertisement };
        let mut rest = advertisement.as_mut_slice();
        while let Some((packet, after)) = split_packet(rest) {
            if let Some((id, [b' ', line @ ..])) = packet.split_at_mut_checked(ID_DIGITS) {
                let name = line.split(|byte| matches!(byte, b'\0' | b'\n')).next();
                if names.iter().all(|shown| Some(shown.as_str().as_bytes()) != name) {
                    id.fill(b'0');
                }
            }
            rest = after;
        }
        advertisement
    }
}

/// The content of the first packet of `bytes`, and what follows it.
fn split_packet(bytes: &mut [u8]) -> Option<(&mut [u8], &mut [u8])> {
    let (length, rest) = bytes.split_at_mut_checked(LENGTH_DIGITS)?;
    let length = usize::from_str_radix(str::from_utf8(length).ok()?, 16).ok()?;
    rest.split_at_mut_checked(length.saturating_sub(LENGTH_DIGITS))
}

/// Git allows any bytes in the name of a ref, and git2 panics on those that are not UTF-8. They
/// become `?`, which makes a name that nobody asks for.
fn replace_invalid_utf8(mut bytes: &mut [u8]) {
    while let Err(error) = str::from_utf8(bytes) {
        bytes = &mut bytes[error.valid_up_to()..];
        bytes[0] = b'?';
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advertisement(ids: [char; 3]) -> Vec<u8> {
        let [a, b, c] = ids.map(|digit| digit.to_string().repeat(ID_DIGITS));
        let lines = [format!("{a} refs/a\0caps"), format!("{b} refs/ab"), format!("{c} .have")];
        let packets = lines.map(|line| format!("{:04x}{line}\n", line.len() + 5)).concat();
        format!("001f# service=git-receive-pack\n0000{packets}0000").into()
    }

    #[test]
    fn a_push_of_documents_sees_only_its_own_refs() {
        let shown =
            |name: &str| View::for_push([name.into()].into()).apply(advertisement(['1'; 3]));
        assert_eq!(shown("refs/a"), advertisement(['1', '0', '0']));
        assert_eq!(shown("refs/ab"), advertisement(['0', '1', '0']));
        assert_eq!(shown("refs/heads/a"), advertisement(['1'; 3]));
    }

    #[test]
    fn a_truncated_advertisement_keeps_its_length() {
        let (view, whole) = (View::Only([].into()), advertisement(['1'; 3]));
        for length in 0..whole.len() {
            assert_eq!(view.apply(whole[..length].to_vec()).len(), length);
        }
    }
}
