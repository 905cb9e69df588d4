"""What the end of a program finishes, each in a process of its own."""

import textwrap

import pytest
import tarry
from gates import run

# `hold(x)` keeps x until Tarry's part of the exit has begun, which is when pushes are refused.
PROLOGUE = """
import multiprocessing, os, resource, signal, sys, threading, tarry

signal.signal(signal.SIGINT, signal.default_int_handler)

def await_exit():
    def ask():
        try:
            while True:
                tarry.push(int)
                threading.Event().wait(0.002)
        except tarry.CancelledError:
            pass
    asker = threading.Thread(target=ask, daemon=True)
    asker.start()
    return asker

def hold(x):
    started, asker = threading.Event(), await_exit()
    tarry.push(lambda: (started.set(), asker.join()), writes=[x])
    started.wait()

def save_until_interrupted(path, x):
    def interrupt():
        while '"save"' not in tarry.dump():
            pass
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt, daemon=True).start()
    tarry.save(path, x)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def end(program, status=0):
    return run(PROLOGUE + textwrap.dedent(program), status)


@pytest.mark.parametrize(
    ("ending", "status", "output"),
    [
        ("pass", 0, "2.0\n"),
        ("sys.exit(3)", 3, "2.0\n"),
        ("1 / 0", 1, ""),
        ("raise KeyboardInterrupt", -2, ""),
    ],
)
def test_pushed_functions_finish_unless_an_exception_ends_the_program(ending, status, output):
    program = f"""
        x = tarry.ones(1)
        hold(x)
        tarry.push(lambda y: print(y[0]), reads=[x + 1])
        {ending}
    """
    assert end(program, status).stdout == output


def test_a_function_may_push_another_during_the_exit():
    result = end("""
        def count_down(n):
            tarry.push(lambda: count_down(n - 1)) if n else print("done")
        x = tarry.ones(1)
        hold(x)
        tarry.push(lambda: count_down(5), reads=[x])
    """)
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_a_save_that_ctrl_c_left_finishes_with_the_functions_that_it_needs():
    result = end(
        """
        x = tarry.ones(2)
        hold(x)
        tarry.push(lambda y: y.fill(4), writes=[x])
        tarry.push(lambda: print("unrelated"), reads=[x])
        save_until_interrupted("x.npy", x + 1)
        """,
        status=-2,
    )
    assert (tarry.load("x.npy").tolist(), result.stdout) == ([5, 5], "")


def test_a_save_that_fails_during_the_exit_is_reported():
    result = end(
        """
        x = tarry.ones(2)
        hold(x)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        save_until_interrupted("x.npy", x)
        """,
        status=-2,
    )
    assert "x.npy" in result.stderr and "File too large" in result.stderr


@pytest.mark.parametrize("early", ["", "import tarry"])
def test_an_exit_handler_may_import_save_and_push_whenever_it_was_registered(early):
    result = run(f"""
        import atexit, numpy

        @atexit.register
        def last_words():
            import tarry
            tarry.save("x.npy", tarry.ones(2))
            x = tarry.ones((500, 500))
            tarry.push(lambda y: print(y[0, 0]), reads=[x @ x])

        {early}
    """)
    assert (tarry.load("x.npy").tolist(), result.stdout, result.stderr) == ([1, 1], "500.0\n", "")


def test_the_save_of_a_daemon_thread_finishes():
    end("""
        x = tarry.ones(2)
        hold(x)
        threading.Thread(target=tarry.save, args=["x.npy", x], daemon=True).start()
        while '"save"' not in tarry.dump():
            pass
    """)
    assert tarry.load("x.npy").tolist() == [1, 1]


def test_a_pushed_function_may_wait_for_a_daemon_thread_that_computes():
    result = end("""
        import queue
        jobs, results = queue.Queue(), queue.Queue()
        def serve():
            y = jobs.get()
            results.put(float((y @ y)[0, 0]))
        threading.Thread(target=serve, daemon=True).start()
        x, y = tarry.ones(1), tarry.ones((200, 200))
        hold(x)
        tarry.push(lambda: (jobs.put(y), print(results.get())), reads=[x])
    """)
    assert (result.stdout, result.stderr) == ("200.0\n", "")


def test_daemon_threads_may_be_reading_an_array_whose_write_the_exit_drops():
    """Finalising begins with the GIL held for half of the period at which waits look up."""
    program = """
        import atexit, ctypes, functools
        def ending_in(library, microseconds):
            pause = functools.partial(library(None).usleep, microseconds)
            return type("Slow", (), {"__del__": staticmethod(pause)})()
        atexit.register(id, ending_in(ctypes.PyDLL, 10_000))
        sys.last_words = ending_in(ctypes.CDLL, 50_000)
        x = tarry.ones(1)
        hold(x)
        tarry.push(int, writes=[x])
        for _ in range(20):
            threading.Thread(target=x.tolist, daemon=True).start()
            threading.Event().wait(0.001)
        1 / 0
    """
    assert end(program, 1).stderr.endswith("ZeroDivisionError: division by zero\n")


CHILDREN = """
def work(results, fails):
    x = tarry.ones(1)
    hold(x) if fails else tarry.push(lambda: sum(range(10**6)), writes=[x])
    tarry.push(lambda y: print("pushed", flush=True), reads=[x])
    if fails:
        raise ValueError
    tarry.push(lambda y: results.put(float(y[0])), reads=[x])
    def outlive():
        threading.main_thread().join()
        tarry.save("thread.npy", x + 1)
    threading.Thread(target=outlive).start()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    results = context.Queue()
    for fails in True, False:
        child = context.Process(target=work, args=[results, fails])
        child.start()
        child.join()
        print(child.exitcode, flush=True)
    print(results.get(timeout=30))
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_child_of_multiprocessing_ends_as_a_program_does(method, tmp_path):
    (tmp_path / "main.py").write_text(PROLOGUE + CHILDREN)
    result = run(f"import os, sys; os.execl(sys.executable, sys.executable, 'main.py', {method!r})")
    assert result.stdout.split() == ["1", "pushed", "0", "1.0"]
    assert tarry.load("thread.npy").tolist() == [2]


@pytest.mark.parametrize("workers", ["1", "2"])
@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("raise KeyboardInterrupt", -2)])
def test_the_exit_stops_a_long_op_and_finishes_a_save(workers, ending, status):
    program = f"""
        os.environ["TARRY_WORKERS"] = "{workers}"
        x = tarry.ones(3)
        total = tarry.broadcast_to(tarry.ones(1000), (10**9, 1000)).sum()
        while not total.is_allocated:
            pass
        threading.Thread(target=tarry.save, args=("x.npy", x), daemon=True).start()
        while '"save"' not in tarry.dump() and not os.path.exists("x.npy"):
            pass
        {ending}
    """
    assert "Cancelled" not in end(program, status).stderr
    assert tarry.load("x.npy").tolist() == [1, 1, 1]
