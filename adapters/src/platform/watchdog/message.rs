//! What a watchdog is told: a sign and some numbers on each line.

use std::fmt;

use rustix::process::Pid;

/// A change to what the watchdog kills when its pipe closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Message {
    /// Every process in the session that this one leads. The leader's shell says this itself.
    WatchSession(Pid),
    ForgetSession(Pid),
    /// This process and its descendants. The ticket names them even if the program fails to start,
    /// and dispat never learns the process id.
    WatchFamily {
        first: Pid,
        ticket: u64,
    },
    ForgetFamily {
        ticket: u64,
    },
}

impl Message {
    /// Room for the longest line.
    pub(super) const MAX_BYTES: usize = 64;

    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        // A signal to the group 1 would go to every process.
        let pid = |word: &str| Pid::from_raw(word.parse().ok().filter(|number| *number > 1)?);
        let words: Vec<_> = str::from_utf8(line).ok()?.split_whitespace().collect();
        Some(match words[..] {
            ["+", leader] => Self::WatchSession(pid(leader)?),
            ["-", leader] => Self::ForgetSession(pid(leader)?),
            [">", first, ticket] => {
                Self::WatchFamily { first: pid(first)?, ticket: ticket.parse().ok()? }
            }
            ["<", ticket] => Self::ForgetFamily { ticket: ticket.parse().ok()? },
            _ => return None,
        })
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WatchSession(leader) => write!(f, "+ {}", leader.as_raw_pid()),
            Self::ForgetSession(leader) => write!(f, "- {}", leader.as_raw_pid()),
            Self::WatchFamily { first, ticket } => write!(f, "> {} {ticket}", first.as_raw_pid()),
            Self::ForgetFamily { ticket } => write!(f, "< {ticket}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_are_those_that_an_earlier_dispat_writes() {
        let pid = Pid::from_raw(42).unwrap();
        for (message, line) in [
            (Message::WatchSession(pid), "+ 42"),
            (Message::ForgetSession(pid), "- 42"),
            (Message::WatchFamily { first: pid, ticket: 7 }, "> 42 7"),
            (Message::ForgetFamily { ticket: 7 }, "< 7"),
        ] {
            assert_eq!(message.to_string(), line);
            assert_eq!(Message::parse(line.as_bytes()), Some(message));
        }
    }

    #[test]
    fn a_number_that_stands_for_many_processes_is_no_message() {
        for line in ["+ 1", "+ 0", "> -1 7", "+ -42", "+", "? 42"] {
            assert_eq!(Message::parse(line.as_bytes()), None, "{line}");
        }
    }
}
