from . import form as form
from .answer import (
    NOT_A_DEVICE as NOT_A_DEVICE,
    NOT_AN_ALLOCATION as NOT_AN_ALLOCATION,
    NOT_CAUSES as NOT_CAUSES,
    Answer as Answer,
)
from .curves import MOST_CURVES as MOST_CURVES, Curves as Curves
from .examples import (
    EXAMPLES as EXAMPLES,
    MADE_UP as MADE_UP,
    example_patients as example_patients,
    made_up_list as made_up_list,
)
from .external import OutsideValidation as OutsideValidation
from .model import Bedside as Bedside, Values as Values
from .portable.checking import (
    FileCheck as FileCheck,
    check_model_file as check_model_file,
    outcome_for as outcome_for,
)
from .portable.matching import (
    ColumnMatch as ColumnMatch,
    UnmatchedError as UnmatchedError,
    column_for as column_for,
    column_unit as column_unit,
    level_for as level_for,
    matched as matched,
)
from .portable.model_file import (
    ModelFile as ModelFile,
    ModelInput as ModelInput,
    parse_model_file as parse_model_file,
    read_model_file as read_model_file,
)
from .portable.scoring import file_predictions as file_predictions, score_rows as score_rows
from .portable.table import risks_table as risks_table
from .portable.typed import (
    ENTERS_AS as ENTERS_AS,
    TypedModel as TypedModel,
    typed_model_file as typed_model_file,
)
from .recheck import Recheck as Recheck
from .wording import (
    drivers_sentence as drivers_sentence,
    in_hundred as in_hundred,
    range_in_hundred as range_in_hundred,
)
