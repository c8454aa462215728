from .form import HazardsForm as HazardsForm
