"""The disk cache of machine code. A damaged entry is a miss, and a failed write is skipped."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


class _VerifiedCacheFile(IndexDataCacheFile):  # type: ignore[misc]
    """Stores a checksum with each entry, because LLVM can abort on damaged object code."""

    def save(self, key: object, data: object) -> None:
        payload = dumps(data)
        super().save(key, (_compute_checksum(key, payload), payload))

    def load(self, key: object) -> Any:
        checksum, payload = super().load(key) or (None, b"")
        return pickle.loads(payload) if checksum == _compute_checksum(key, payload) else None

    def _load_index(self) -> Any:
        # Unpickling a damaged file can raise any exception. The next save replaces the index.
        try:
            return dict(super()._load_index())
        except Exception:
            return {}


def _compute_checksum(key: object, payload: bytes) -> bytes:
    return hashlib.sha256(repr(key).encode() + payload).digest()


class _DigestCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache directory and serialization, with files named by `digest`."""

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function)
        self._digest = digest
        file_stem = self._impl.get_filename_base(f"{function.__name__}-{digest}", "")
        self._cache_file = _VerifiedCacheFile(self._cache_path, file_stem, digest)

    def _index_key(self, signature: Any, codegen: Any) -> object:
        return self._digest, codegen.magic_tuple()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # The base method also imports all of Numba's lowering code and scipy.linalg, which takes
        # longer than importing Numba. Cached machine code needs only the memory runtime.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(signature, target_context)
        except Exception:
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError, ValueError):
            super().save_overload(signature, result)


def open_cache(function: Callable[..., Any], digest: str) -> Any:
    """The cache entry of `function`, or a null cache if no cache directory is writable."""
    try:
        return _DigestCache(function, digest)
    except RuntimeError, OSError:
        return NullCache()
