"""Operations on the arrays of a dive: gaps, resampling, residuals and scaling."""
