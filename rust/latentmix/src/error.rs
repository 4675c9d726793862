//! The crate's errors.

/// Why a call gave no result. Each message is one line that a user can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The responses are malformed, or cannot be analysed.
    #[error("{0}")]
    Data(String),
    /// The model or an option is invalid, or does not suit the data.
    #[error("{0}")]
    Model(String),
    /// No start gave a usable solution.
    #[error("{0}")]
    Estimation(String),
    /// [`Control::cancel`](crate::Control::cancel) was called.
    #[error("cancelled")]
    Cancelled,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns the given kind of error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
