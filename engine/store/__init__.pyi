from . import audit as audit
from .changes import (
    changed_parts as changed_parts,
    file_name as file_name,
    recipe_changes as recipe_changes,
    summary as summary,
)
from .files import (
    home as home,
    private_folder as private_folder,
    replacing as replacing,
    safe_name as safe_name,
)
from .history import ClashError as ClashError, Revision as Revision, Viewpoint as Viewpoint
from .jobs import (
    ExperimentsJob as ExperimentsJob,
    Job as Job,
    OverviewJob as OverviewJob,
    PublishedJob as PublishedJob,
    RefitsJob as RefitsJob,
    control_job as control_job,
    job_keyed as job_keyed,
)
from .permit import (
    Action as Action,
    Permit as Permit,
    RefusedError as RefusedError,
    local_account as local_account,
)
