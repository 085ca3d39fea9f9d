"""The third order: correlations, controls, resampling and the ANOVA."""
