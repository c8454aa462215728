from .documents.calculator import calculator_page as calculator_page, points_page as points_page
from .documents.contents import SMALLEST_CELL as SMALLEST_CELL
from .documents.handover import handover as handover, zipped as zipped
from .documents.prose import not_for as not_for
from .documents.summary import summary_page as summary_page
from .documents.workbook import csv_file as csv_file, workbook as workbook
from .evidence import Evidence as Evidence
from .exhibits import performance as performance, recheck as recheck, robustness as robustness
from .exhibits.audit import audit_exhibits as audit_exhibits
from .exhibits.committee import Answer as Answer, standing_marks as standing_marks
from .exhibits.describing import (
    grouping_by as grouping_by,
    table_one_exhibit as table_one_exhibit,
    table_one_variables as table_one_variables,
)
from .exhibits.incidence import curve_exhibits as curve_exhibits, incidence_exhibits as incidence_exhibits
from .exhibits.markers import marker_answer as marker_answer, marker_question as marker_question
from .exhibits.over_time import how_follow_up_ended as how_follow_up_ended, over_time as over_time
from .exhibits.performance import models_table as models_table
from .exhibits.pinned import publishable as publishable
from .exhibits.ratios import ratio_exhibits as ratio_exhibits, regression_exhibits as regression_exhibits
from .exhibits.recheck import published_check as published_check, shifts as shifts
from .exhibits.robustness import (
    IMPROVED as IMPROVED,
    as_published_rows as as_published_rows,
    optimism_gap as optimism_gap,
    shorter_forms as shorter_forms,
)
from .exhibits.scored import DRIVERS as DRIVERS, EXPLAINED_AT_ONCE as EXPLAINED_AT_ONCE, Scored as Scored
from .exhibits.searches import (
    Searches as Searches,
    agreed_variables as agreed_variables,
    agreement_exhibit as agreement_exhibit,
    convergence_exhibit as convergence_exhibit,
    growth_exhibit as growth_exhibit,
    searches_of as searches_of,
)
from .exhibits.time_to_event import survival as survival
from .exhibits.variables import variable_exhibits as variable_exhibits
from .exhibits.written import (
    TERMS_A_FIGURE as TERMS_A_FIGURE,
    equation_exhibits as equation_exhibits,
    points_exhibits as points_exhibits,
    term_exhibits as term_exhibits,
    worked_example as worked_example,
    worked_sum as worked_sum,
)
