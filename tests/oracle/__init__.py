"""An independent check of every model: plain likelihoods, hard generated data, and the truths that must hold."""
