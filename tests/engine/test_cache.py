import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from skysift.core.cache import recall, remember


def test_threads_can_recall_at_once_while_garbage_is_collected(tmp_path):
    def recall_from(depth):
        return recall_from(depth - 1) if depth else recall(tmp_path / "kept.npz")["rows"].tolist()

    def give_way(*_):  # as a finaliser may
        if (caller := sys._getframe().f_back) and caller.f_code is ast.parse.__code__:
            time.sleep(1e-4)

    remember(tmp_path / "kept.npz", rows=[1, 2])
    usual = gc.get_threshold()
    gc.callbacks.append(give_way)
    gc.set_threshold(1, 10**9)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(recall_from, [0, 1, 2] * 50)) == [[1, 2]] * 150
    finally:
        gc.set_threshold(*usual)
        gc.callbacks.pop()
