from .analyses import (
    explanatory_columns as explanatory_columns,
    incidence_of as incidence_of,
    ratios_for as ratios_for,
    regressor as regressor,
)
from .browsing import (
    ROW as ROW,
    found_rows as found_rows,
    rows_exhibit as rows_exhibit,
    spelt_cell as spelt_cell,
    spelt_rows as spelt_rows,
)
from .endpoint import NO_HORIZON as NO_HORIZON, endpoint_of as endpoint_of
from .implausible import (
    Implausible as Implausible,
    implausible_values as implausible_values,
    odd_cells as odd_cells,
)
from .patterns import (
    NEAR_DUPLICATE as NEAR_DUPLICATE,
    calendars as calendars,
    correlations as correlations,
    event_rate_by as event_rate_by,
    is_calendar as is_calendar,
    missing_by as missing_by,
    strongest_pairs as strongest_pairs,
)
from .ratios import Ratio as Ratio, TermRatios as TermRatios
from .reviewed import Reviewed as Reviewed, periods as periods, under_review as under_review
from .sample_size import riley_sample_size as riley_sample_size
