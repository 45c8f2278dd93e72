"""Cells: their variables, answers, failures and output."""

import signal

from swarm_runtime.capture import MAX_OUTPUT

from .host import CellTest


class Session(CellTest):
    def test_context_and_request(self) -> None:
        self.assert_prints("print(repr(context), request)", "'' {}")
        self.host.send(type="set_context", value="é\n", request={"number": 7}, unknown=1)
        self.assertEqual(self.host.receive(), {"type": "context_set"})
        self.assert_prints("print(repr(context), request['number'])", "'é\\n' 7")
        self.assert_prints("from swarm import request as r; print(r is request)", "True")

    def test_lines_that_are_not_messages_are_ignored(self) -> None:
        self.host.write(b'junk\n\n[1]\nnull\n\xff\n{"type":"new"}\n{"seq":9}\n{"seq":[]}\n')
        self.host.write(b'{"type":"llm_result","id":{}}\n' + b"[" * 100_000 + b"\n")
        self.assert_prints("print(1)", "1")

    def test_final_lasts_until_it_is_reset(self) -> None:
        done = self.cell("FINAL([1]); print('after')")
        self.assertEqual((done["has_final"], done["final_value"]), (True, "[1]"))
        self.assertEqual((done["stdout"], done["stderr"]), ("after\n", ""))
        self.assertEqual(self.cell("pass")["final_value"], "[1]")
        self.host.send(type="reset_final")
        self.assertEqual(self.host.receive(), {"type": "final_reset"})
        done = self.cell("pass")
        self.assertEqual((done["has_final"], done["final_value"]), (False, None))

    def test_title_and_reply_go_with_their_answer(self) -> None:
        done = self.cell("FINAL('x', title='t', reply='r')")
        self.assertEqual((done["final_title"], done["final_reply"]), ("t", "r"))
        self.assertNotIn("final_title", self.cell("FINAL('y')"))

    def test_final_var_is_the_value_not_a_name(self) -> None:
        self.assertFalse(self.cell("FINAL_VAR(None)")["has_final"])
        self.assertEqual(self.cell("x = 5; FINAL_VAR('x')")["final_value"], "x")

    def test_second_final_overwrites_with_a_warning(self) -> None:
        done = self.cell("FINAL(1); FINAL('')")
        self.assertEqual((done["has_final"], done["final_value"]), (True, ""))
        self.assertIn("Warning", done["stderr"])

    def test_answer_too_large_for_a_line_raises(self) -> None:
        self.assertIn("limit of 32 MB", self.cell("FINAL('x' * 40_000_000)")["stderr"])

    def test_shutdown(self) -> None:
        self.host.send(type="shutdown")
        self.assertEqual(self.host.process.wait(), 0)

    def test_closed_input_makes_waiting_calls_raise(self) -> None:
        self.begin("""
            calls = async_thread("a"), asyncio.to_thread(call_tool, "b")
            errors = await asyncio.gather(*calls, return_exceptions=True)
            print(*[type(error).__name__ for error in errors])
            llm_query("too late")
        """)
        self.host.receive()
        self.host.receive()
        self.host.input.close()
        done = self.finish()
        self.assertEqual(done["stdout"], "HostError PtcToolError\n")
        self.assertIn("HostError: the host closed", done["stderr"])
        self.assertEqual(self.host.process.wait(), 0)


class Failures(CellTest):
    def test_traceback_shows_the_lines_of_each_cell_and_none_of_ours(self) -> None:
        self.cell("def half(n):\n    return n / 0")
        stderr = self.cell("await asyncio.sleep(0)\n\nhalf(1)")["stderr"]
        for part in '"<cell 2>", line 3', "half(1)", '"<cell 1>", line 2', "return n / 0":
            self.assertIn(part, stderr)
        self.assertEqual(stderr.count("File "), 2, stderr)
        self.assertTrue(stderr.startswith("Traceback"), stderr)

    def test_no_failure_ends_the_runtime(self) -> None:
        self.cell("kept = 1")
        for code, want in {
            "x = (": "SyntaxError",
            "x = 1\0": "null bytes",
            "raise KeyboardInterrupt": "KeyboardInterrupt",
            "exit(3)": "SystemExit: 3",
            "await asyncio.sleep(0); exit(3)": "SystemExit: 3",
            "def f(): f()\nf()": "RecursionError",
            "t = asyncio.create_task(asyncio.sleep(9)); t.cancel(); await t": "CancelledError",
            "asyncio.current_task().cancel(); await asyncio.sleep(9)": "CancelledError",
            "asyncio.get_event_loop().close(); 1 / 0": "ZeroDivisionError",
            "class E(Exception): __str__ = None\nraise E": "E",
            "raise ValueError('\\ud800')": "ValueError",
            "json.codecs.sys.stdout.close(); print(1)": "closed file",
        }.items():
            with self.subTest(code):
                done = self.cell(code)
                self.assertTrue(done["failed"])
                self.assertIn(want, done["stderr"])
                self.assert_prints("print(await asyncio.sleep(0, kept))", "1")

    def test_clean_exit_and_main_guard(self) -> None:
        self.assert_prints("if __name__ == '__main__':\n    print(1)\n    exit(0)\nprint(2)", "1")

    def test_memory_limit_is_named_and_survived(self) -> None:
        done = self.cell("x = bytearray(1 << 30)")
        self.assertEqual(done["limit"], "script_memory_mb")
        self.assertIn("MemoryError: over script_memory_mb", done["stderr"])
        self.assert_prints("print(len(bytearray(1 << 20)))", "1048576")

    def test_signal_between_cells_harms_none(self) -> None:
        self.host.process.send_signal(signal.SIGXCPU)
        self.host.send(type="reset_final")
        self.host.receive()
        self.assert_prints("print(1)", "1")


class Output(CellTest):
    def test_one_huge_print_is_cut_by_bytes(self) -> None:
        done = self.cell("print('é' * 4_000_000); FINAL(1); 1 / 0")
        self.assertLessEqual(len((done["stdout"] + done["stderr"]).encode()), MAX_OUTPUT)
        self.assertRegex(done["stdout"][-100:], r"é\n\[output cut: .*5,000,000 bytes\]\n$")
        self.assertIn("ZeroDivisionError", done["stderr"])
        self.assertTrue(done["has_final"])
        self.assert_prints("print('next')", "next")

    def test_output_at_the_limit_is_whole(self) -> None:
        self.assertEqual(self.cell(f"print('x' * {MAX_OUTPUT}, end='')")["stdout"][-1], "x")

    def test_endless_output_is_stopped(self) -> None:
        done = self.cell("while True: print('x' * 100_000)")
        self.assertEqual(done["limit"], "output")
        self.assert_prints("print('next')", "next")

    def test_printing_cannot_forge_a_message(self) -> None:
        self.assert_prints("""print('{"type":"merge_request"}')""", '{"type":"merge_request"}')
