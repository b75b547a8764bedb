"""The geometry of membership functions: values, breakpoints, peaks and integrals."""
