//! What can go wrong.

use crate::named_enum::named_enum;

named_enum! {
    /// One mishap. A search counts them, and allows only so many in one execution.
    Fault {
        /// A write fails, and never reaches the remote.
        LostWrite = "lost-write",
        /// A write lands, and its answer is lost.
        LostAnswer = "lost-answer",
        /// A write is reported as failed, and may land at any later time.
        LateWrite = "late-write",
        /// The remote refuses a write by policy.
        Refusal = "refusal",
        /// A read fails.
        FailedRead = "failed-read",
        /// A request, a git hook or a worker's command is so slow that only a deadline ends it. A write may still land.
        Silence = "silence",
        /// A command does not start, or fails before or after it has changed the registry.
        FailedCommand = "failed-command",
        /// A publish command is killed, before or after it has changed the registry, and its run goes on.
        KilledCommand = "killed-command",
        /// A step on the run's own machine fails.
        FailedStep = "failed-step",
        /// A port call panics. A write may have landed, and may yet.
        Panic = "panic",
        /// A process is killed. Its writes may still land and its publish commands go on.
        Death = "death",
        /// A process stands still until all its deadlines have passed.
        Pause = "pause",
        /// A process is asked to stop.
        Interrupt = "interrupt",
        /// A process starts with a clock that is a day ahead.
        ClockAhead = "clock-ahead",
        /// A process starts with a clock that is a day behind.
        ClockBehind = "clock-behind",
        /// An operator deletes the lock, whether or not its holder is alive.
        ClearedLock = "cleared-lock",
        /// Somebody pushes a commit.
        MovedBranch = "moved-branch",
        /// Somebody without the secret adds the next message to a branch of the mailbox.
        ForgedMessage = "forged-message",
        /// Somebody swaps the files beside a signed result.
        AlteredOutputs = "altered-outputs",
        /// Somebody takes a branch of the mailbox back to an earlier message.
        ReplayedMessage = "replayed-message",
    }
}
