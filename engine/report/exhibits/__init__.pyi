from . import performance as performance, recheck as recheck, robustness as robustness
