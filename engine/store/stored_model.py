"""Fitted models, stored with skops. Nothing outside a fixed list of types is ever loaded."""

import io
import json
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from sklearn.base import BaseEstimator

# For its imports, which define every estimator that a method can hold.
import engine.catalogue.methods  # noqa: F401
from engine.store import migrations
from engine.store.files import replacing

_SCHEMA = "schema.json"
_MOST_UNPACKED = 2**29


def _own_estimators(base: type) -> set[str]:
    children: list[type] = base.__subclasses__()
    own = {f"{base.__module__}.{base.__name__}"} if base.__module__.startswith("engine.models.") else set()
    return own.union(*map(_own_estimators, children))


_OWN = sorted(_own_estimators(BaseEstimator))
TRUSTED = [*_OWN, "sklearn.tree._tree.Tree"]

# What a model from elsewhere may hold, by the skops loader that builds it. This is much less than skops
# trusts: no function, and none of scikit-learn's trees, whose compiled code checks no index.
_PORTABLE = {
    "ObjectNode": {
        *_OWN,
        "sklearn.dummy.DummyClassifier",
        "sklearn.linear_model._logistic.LogisticRegression",
        "sklearn.naive_bayes.GaussianNB",
        "sklearn.neural_network._multilayer_perceptron.MLPClassifier",
        "sklearn.preprocessing._label.LabelBinarizer",
    },
    "NdArrayNode": {f"numpy.{name}" for name in ("ndarray", "float64", "float32", "int64", "bool")},
    "RandomStateNode": {"numpy.random.mtrand.RandomState"},
    "DictNode": {"builtins.dict"},
    "ListNode": {"builtins.list"},
    "TupleNode": {"builtins.tuple"},
    "JsonNode": {"builtins.str"},
    "TypeNode": {"builtins.str", "builtins.int"},
}


def write_fitted(path: Path, fitted: Any) -> None:
    import skops.io

    with replacing(path) as scratch:
        skops.io.dump(fitted, scratch, compression=ZIP_DEFLATED, compresslevel=3)


def read_fitted(path: Path) -> Any:
    """As the present classes need it, whichever release stored it."""
    import skops.io

    # scikit-learn warns of any change of version; whether it matters is checked on stored predictions.
    with warnings.catch_warnings(action="ignore"):
        fitted = skops.io.load(_with_present_names(path), trusted=TRUSTED)
        if isinstance(fitted, dict):
            migrations.update_attributes(["Predictor"], fitted)
        _update_estimators(fitted)
    return fitted


def is_portable(path: Path) -> bool:
    """Whether a stored model holds only types that are safe to take from someone else. Nothing is built."""
    try:
        with ZipFile(path) as stored:
            # A compressed model can be far larger than its archive says, and other methods unpack without bound.
            members = stored.infolist()
            if sum(member.file_size for member in members) > _MOST_UNPACKED or any(
                member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members
            ):
                return False
            return all(
                migrations.present_name(_stored_name(node)) in _PORTABLE.get(node["__loader__"], ())
                for node in _nodes(json.loads(stored.read(_SCHEMA)))
            )
    except BadZipFile, ValueError, KeyError, TypeError, RuntimeError, EOFError:
        return False


def _nodes(schema: Any) -> Iterator[dict[str, Any]]:
    waiting = [schema]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            if "__loader__" in part:
                yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _stored_name(node: dict[str, Any]) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _with_present_names(path: Path) -> Path | io.BytesIO:
    """The file itself, or a copy in memory if it names a class that has moved."""
    with ZipFile(path) as stored:
        schema, moved = json.loads(stored.read(_SCHEMA)), False
        # A model has thousands of nodes, of a few types.
        present_name = cache(migrations.present_name)
        for node in _nodes(schema):
            module, _, name = present_name(_stored_name(node)).rpartition(".")
            moved |= (module, name) != (node["__module__"], node["__class__"])
            node.update({"__module__": module, "__class__": name})
        if not moved:
            return path
        with ZipFile(copy := io.BytesIO(), "w") as written:
            for member in stored.namelist():
                written.writestr(member, json.dumps(schema) if member == _SCHEMA else stored.read(member))
    return copy


def _update_estimators(part: Any) -> None:
    if isinstance(part, BaseEstimator):
        _update_estimators(vars(part))
        if migrations.update_attributes([base.__name__ for base in type(part).__mro__], vars(part)):
            # Again, since this is where an estimator checks what was loaded.
            part.__setstate__(dict(vars(part)))
    elif isinstance(part, dict | list | tuple):
        for each in part.values() if isinstance(part, dict) else part:
            _update_estimators(each)
