from . import access as access, archive as archive, holdings as holdings, in_use as in_use, library as library
from .answers import (
    experiments as experiments,
    figures as figures,
    latest_run as latest_run,
    model_named as model_named,
    predictions as predictions,
    rechecked as rechecked,
    recommended as recommended,
    summary as summary,
)
from .attempts import (
    TriedRecipe as TriedRecipe,
    attempt_count as attempt_count,
    differences as differences,
    paired_difference as paired_difference,
    reopen as reopen,
    tried_recipes as tried_recipes,
)
from .evidence import evidence_of as evidence_of
from .imported import (
    has_imported as has_imported,
    import_model as import_model,
    imported_models as imported_models,
    remove_imported as remove_imported,
)
from .publishing import (
    Written as Written,
    published_model as published_model,
    written_model as written_model,
    written_version as written_version,
)
from .reporting import answers_of as answers_of, manuscript_of as manuscript_of, pack_of as pack_of
from .run import Run as Run
from .start import prepare_study as prepare_study
from .study import Study as Study, local_account as local_account
from .versions import (
    Newer as Newer,
    Version as Version,
    delete_version as delete_version,
    folder_of as folder_of,
    frozen_versions as frozen_versions,
    last_rechecked as last_rechecked,
    remember_recheck as remember_recheck,
    rename_version as rename_version,
    update_version as update_version,
    version_named as version_named,
)
from .windows import (
    compared_windows as compared_windows,
    prepare_windows as prepare_windows,
    with_window as with_window,
)
