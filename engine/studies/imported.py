"""The models from elsewhere that a study holds, imported or typed in. Each is its model file."""

from engine.bedside.portable.model_file import ModelFile, read_model_file
from engine.errors import InputError
from engine.store.files import private_folder, replacing
from engine.studies.study import Study

_FOLDER = "imported"


def imported_models(study: Study) -> dict[str, ModelFile | InputError]:
    """By id, newest first. A file that no longer opens gives the reason, so that it can still be removed."""
    study.permit.check("study")
    models: dict[str, ModelFile | InputError] = {}
    for path in sorted(study.folder.glob(f"{_FOLDER}/[!.]*.json"), key=lambda path: -path.stat().st_mtime):
        try:
            models[path.stem] = read_model_file(path)
        except InputError as error:
            models[path.stem] = error
    return models


def has_imported(study: Study) -> bool:
    return any(study.folder.glob(f"{_FOLDER}/[!.]*.json"))


def import_model(study: Study, model: ModelFile) -> str:
    """Its id, which is the same for the same model."""
    study.permit.check("study")
    with replacing(private_folder(study.folder / _FOLDER) / f"{model.digest}.json") as scratch:
        scratch.write_bytes(model.as_json())
    study.permit.record("imported", f"model {model.digest}")
    return model.digest


def remove_imported(study: Study, model_id: str) -> None:
    if model_id in imported_models(study):
        (study.folder / _FOLDER / f"{model_id}.json").unlink(missing_ok=True)
        study.permit.record("deleted", f"model {model_id}")
