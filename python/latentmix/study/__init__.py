"""Monte Carlo studies: designs, generators, analyses, metrics, the runner, the store and ANOVA."""
