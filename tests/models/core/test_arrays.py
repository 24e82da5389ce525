from importlib.resources import files
from pathlib import Path

import numpy as np

from sojourn.models.core.arrays import source_digest
from sojourn.models.core.keys import find_all, number


def test_the_digest_follows_the_source_and_not_what_is_compiled_from_it(tmp_path):
    (tmp_path / "inner" / "__pycache__").mkdir(parents=True)
    (tmp_path / "inner" / "called.py").write_text("LIMIT = 1")
    before = source_digest(tmp_path)
    (tmp_path / "inner" / "__pycache__" / "called.nbi").write_text("compiled")
    assert source_digest(tmp_path) == before
    (tmp_path / "inner" / "called.py").write_text("LIMIT = 2")
    assert source_digest(tmp_path) != before


def test_a_kernel_is_cached_under_the_digest_of_all_the_models():
    keys = np.ones(1, np.uint64)
    find_all(number(keys)[0], keys)
    digest = source_digest(files("sojourn.models"))
    assert list(Path(find_all.stats.cache_path).glob(f"*find_all_{digest:08x}*.nbi"))
