//! Chooses the vector instructions at run time.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

/// The instruction sets that this CPU runs, widest first.
pub(crate) fn available() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx512", best.as_avx512().map(Simd::level)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx2", best.as_avx2().map(Simd::level)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse4.2", best.as_sse4_2().map(Simd::level)),
        #[cfg(target_arch = "aarch64")]
        ("neon", best.as_neon().map(Simd::level)),
        ("baseline", Some(Level::baseline())),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

pub(crate) static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let levels = available();
    let asked = std::env::var("LATENTMIX_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| *name == asked).unwrap_or(&levels[0])
});

/// The vector instructions in use: the widest available, unless `LATENTMIX_SIMD` names a narrower set
/// (`avx2`, `sse4.2` or `baseline`).
pub fn instruction_set() -> &'static str {
    CHOSEN.0
}

/// Runs an expression that is generic over its `simd` token with the chosen instructions.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::numeric::cpu::CHOSEN.1, $simd => $body)
    };
}
pub(crate) use vectorized;
