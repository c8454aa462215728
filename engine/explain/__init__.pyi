from .predictor import Predictor as Predictor
from .shapley import Explanation as Explanation
