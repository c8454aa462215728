from . import overview as overview, patient as patient
from .flow import flow_diagram as flow_diagram
from .over_time import compared_curves as compared_curves, stacked_curve as stacked_curve
from .panels import as_exhibit as as_exhibit
from .performance import forest as forest
from .printing import image as image
from .review import (
    correlation_map as correlation_map,
    missingness as missingness,
    rate_over_time as rate_over_time,
)
from .style import enlarged as enlarged
from .terms import contribution_bars as contribution_bars, file_curves as file_curves
