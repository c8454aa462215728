from .assembly.corrections import (
    cell_text as cell_text,
    uncorrected as uncorrected,
    with_correction as with_correction,
)
from .assembly.derived import (
    YES_NO as YES_NO,
    add_score as add_score,
    stated_unit as stated_unit,
    usual_meaning as usual_meaning,
)
from .assembly.labs import likely_synonyms as likely_synonyms
from .assembly.linking import MAIN as MAIN, Assembly as Assembly
from .assembly.new_variables import (
    add_variable as add_variable,
    part_types as part_types,
    usual_name as usual_name,
)
from .assembly.proposals import propose_links as propose_links, relinked as relinked
from .assembly.references import Absent as Absent, absent_columns as absent_columns, mended as mended
from .assembly.replacement import preview as preview, replaced as replaced, successor as successor
from .assembly.steps import assemble as assemble
from .filters import describe as describe
from .holdout import (
    MAX_CENTRES as MAX_CENTRES,
    NEVER_HELD_OUT as NEVER_HELD_OUT,
    described_part as described_part,
    study_cohort as study_cohort,
)
from .measurements import recognise as recognise
from .metadata import (
    Cohort as Cohort,
    CohortMetadata as CohortMetadata,
    Exclusion as Exclusion,
    Variable as Variable,
)
from .new_data.new_patients import variables_of as variables_of
from .outcomes.classes import MAX_CLASSES as MAX_CLASSES, classes_of as classes_of
from .outcomes.follow_up import (
    stated_time_unit as stated_time_unit,
    timed_by as timed_by,
    with_stated_unit as with_stated_unit,
)
from .questions import (
    Change as Change,
    Question as Question,
    UnansweredError as UnansweredError,
    answered as answered,
)
