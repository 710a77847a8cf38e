use crate::invite::MAX_PASTED;
use crate::relay::MAX_TOKEN;

/// Why a relay, an invite or a transport could not be made. It never quotes a secret.
///
/// A relay that turns out to be out of reach is an error of the session's `update`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text has no invite in it.
    #[error("this is no invite, or a damaged one: an invite begins with \"rollstep1\"")]
    NoInvite,
    /// A part of the invite is missing or changed.
    #[error("the invite is damaged or cut short: copy all of it again")]
    DamagedInvite,
    /// The invite is whole, and in a later format.
    #[error("the invite is from a later version of the game")]
    NewerInvite,
    /// The text is far longer than any invite.
    #[error("the text has more than {MAX_PASTED} bytes: paste only the invite")]
    TextTooLong,
    /// A relay's URL can't be used, for this reason.
    #[error("the relay's URL {0}")]
    Url(String),
    /// A relay's token can't be sent.
    #[error("a relay's token must be 1 to {MAX_TOKEN} ASCII characters, without spaces")]
    Token,
    /// What was given as a certificate is none, for this reason.
    #[error("the relay's certificate can't be read: {0}")]
    Certificate(String),
    /// The match has no key, so an invite would not keep anybody out.
    #[error("an invite needs a match with a key: host it with `Options::random_key`")]
    NoKey,
    /// The system refused a thread or a timer, for this reason.
    #[error("the transport can't start: {0}")]
    Start(String),
}
