"""Forking, spawning and exiting, each in a process of its own."""

import pytest
from gates import run


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_computes_while_the_parent_has_work_queued(method):
    result = run(f"""
        import multiprocessing, operator, tarry
        from gates import Gate

        held = tarry.ones(2)
        with Gate(writes=[held]):
            later = held + 1
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                pairs = [(tarry.ones((400, 400)), tarry.ones((400, 400)))] * 3
                print([float(x[0, 0]) for x in pool.starmap(operator.matmul, pairs)])
        print(later.tolist())
    """)
    assert result.stdout == "[400.0, 400.0, 400.0]\n[2.0, 2.0]\n"


def test_a_forked_child_refuses_inherited_arrays_and_exits_normally():
    result = run("""
        import os, sys, tarry
        from gates import Gate

        x = tarry.ones(2)
        with Gate(writes=[x]):
            tarry.push(lambda: print("once"), reads=[x])
            if os.fork() == 0:
                for use in x.tolist, x.wait_to_read, lambda: x + 1:
                    try:
                        use()
                    except RuntimeError as error:
                        print("fork" in str(error))
                del x
                y = tarry.zeros(1)
                tarry.push(lambda: print("child"), writes=[y])
                y.wait_to_read()
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
        tarry.wait_all()
    """)
    assert result.stdout.split() == ["True", "True", "True", "child", "7", "once"]


def test_a_forked_child_refuses_an_inherited_generator():
    result = run("""
        import os, sys, tarry

        inherited = tarry.Generator(), tarry.Generator(1)
        if os.fork() == 0:
            for generator in inherited:
                try:
                    tarry.uniform(generator, 3)
                except RuntimeError as error:
                    print("fork" in str(error))
        else:
            os.wait()
            print(tarry.uniform(inherited[1], 3).tolist())
            sys.exit()
        print(tarry.uniform(tarry.Generator(1), 3).tolist())
    """)
    *refusals, childs, parents = result.stdout.splitlines()
    assert (refusals, childs) == (["True", "True"], parents)


EXITS = {
    "ops": """
        x = tarry.ones((300, 300))
        for _ in range(200):
            x = tarry.tanh(x @ x)
    """,
    "tasks": """
        for _ in range(3000):
            tarry.push(lambda: sum(range(1000)))
    """,
    "a task that pushes itself": """
        def again():
            started.set()
            tarry.push(again)
        again()
    """,
    "daemon threads": """
        def work(x):
            with contextlib.suppress(RuntimeError):
                while True:
                    tarry.push(lambda: None, writes=[x])
                    (x @ x).tolist()
                    started.set()
        for _ in range(3):
            threading.Thread(target=work, args=[tarry.ones((100, 100))], daemon=True).start()
        started.wait()
    """,
    "dlpack": """
        import numpy
        exported = numpy.from_dlpack(tarry.ones(5))
        capsule = tarry.ones(5).__dlpack__()
        imported = tarry.from_dlpack(numpy.ones((300, 300)))
        for _ in range(100):
            imported += tarry.from_dlpack(numpy.ones((300, 300))) @ imported
    """,
    "await": """
        import asyncio
        async def main():
            x = tarry.ones((300, 300))
            for _ in range(100):
                x = tarry.tanh(x @ x)
                asyncio.ensure_future(x)
            await asyncio.sleep(0)
        asyncio.run(main())
    """,
}


@pytest.mark.parametrize("name", EXITS)
def test_exit_with_work_queued_is_clean(name):
    prologue = "        import contextlib, threading, tarry; started = threading.Event()"
    assert run(f"{prologue}{EXITS[name]}    raise SystemExit(5)", status=5).stderr == ""


def test_a_failure_that_no_wait_raised_is_printed_at_exit():
    result = run("""
        import threading, tarry
        started = threading.Event()
        tarry.push(lambda: (started.set(), 1 / 0))
        started.wait()
    """)
    assert "ZeroDivisionError" in result.stderr


def test_ctrl_c_ends_an_exit_that_a_task_holds_up():
    result = run(
        """
        import os, signal, threading, tarry

        def hold_up_the_exit():
            started.set()
            try:
                while True:
                    tarry.push(int, reads=[x])
            except tarry.CancelledError:
                os.kill(os.getpid(), signal.SIGINT)
                threading.Event().wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, started = tarry.ones(1), threading.Event()
        tarry.push(hold_up_the_exit, writes=[x])
        started.wait()
        print("flushed")
        """,
        status=130,
    )
    assert result.stdout == "flushed\n"
