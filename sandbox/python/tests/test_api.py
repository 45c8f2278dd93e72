"""The Script API on the wire, with a host that knows no optional field."""

from .host import CellTest, Message


class Threads(CellTest):
    def make_thread(self, success: bool = True) -> str:
        self.begin("t = thread('task')")
        request = self.host.receive()
        self.answer_thread(request, success)
        self.finish()
        return str(request["id"])

    def assert_call(self, code: str, name: str, args: Message, is_error: bool = False) -> None:
        self.begin(code)
        request = self.host.receive()
        self.assertEqual(request, {"call": {"name": name, "args": args}, "seq": request["seq"]})
        self.host.send(seq=request["seq"], text="text", is_error=is_error)

    def test_query(self) -> None:
        self.begin("print(llm_query('c', 'i'))")
        request = self.host.receive()
        self.host.send(type="llm_result", id=request.pop("id"), result="r")
        self.assertEqual(request, {"type": "llm_query", "sub_context": "c", "instruction": "i"})
        self.assert_printed("r")

    def test_thread_request(self) -> None:
        self.begin("thread('t', 'c', agent='a', model='m', files='f')")
        request = self.host.receive()
        del request["id"]
        want = {"task": "t", "context": "c", "agent_backend": "a", "model": "m", "files": ["f"]}
        self.assertEqual(request, {"type": "thread_request", **want})

    def test_effort_is_sent_where_given(self) -> None:
        self.begin("thread('t', effort='low')")
        self.assertEqual(self.host.receive()["effort"], "low")

    def test_hand_over_gives_no_answer_with_a_host_that_does_not_know_it(self) -> None:
        self.begin("hand_over('task', message='m')")
        request = self.host.receive()
        self.assertEqual((request["hand_over"], request["message"]), (True, "m"))
        self.answer_thread(request)
        done = self.finish()
        self.assertEqual((done["stdout"], done["has_final"]), ("task\n", False))

    def test_hand_over_answers_only_while_its_work_is_all_there_is(self) -> None:
        for more, expected in {"pass": "D", "thread('b')": None, "FINAL(1)": "1"}.items():
            self.host.send(type="reset_final")
            self.host.receive()
            self.begin(f"hand_over('a'); {more}")
            request = self.host.receive()
            self.host.send(type="thread_result", id=request["id"], success=True, description="D")
            if expected is None:
                self.answer_thread(self.host.receive())
            done = self.finish()
            self.assertEqual((done["final_value"], done["stderr"]), (expected, ""))

    def test_good_and_failed_threads_differ(self) -> None:
        show = "print(t.upper(), t.id, t.ok, [t.error], t.files_changed, t.duration_ms, t.cost_usd)"
        self.assert_prints(show, f"TASK {self.make_thread(True)} True [''] ['a.py'] 12 0.0")
        self.assert_prints(show, f"TASK {self.make_thread(False)} False ['task'] ['a.py'] 12 0.0")

    def test_merge_all(self) -> None:
        self.begin("m = merge_threads(); print(m, m.ok, m.merged, m.conflicts)")
        request = self.host.receive()
        self.host.send(type="merge_result", id=request.pop("id"), result="r", success=True)
        self.assertEqual(request, {"type": "merge_request"})
        self.assert_printed("r True [] {}")

    def test_chosen_threads_never_become_a_merge_of_all(self) -> None:
        name = self.make_thread()
        for chosen, ids in ("[t]", [name]), ("t", [name]), ("[t.id]", [name]), ("[]", []):
            code = f"print(merge_threads({chosen}).ok)"
            self.assert_call(code, "merge", {"threads": ids}, is_error=True)
            self.assert_printed("False")

    def test_verify(self) -> None:
        name = self.make_thread()
        self.assert_call("v = verify(); print(v, v.ok)", "verify", {})
        self.assert_printed("text True")
        self.assert_call("print(verify(t).ok)", "verify", {"thread": name}, is_error=True)
        self.assert_printed("False")

    def test_diff_takes_a_thread_as_verify_does(self) -> None:
        name = self.make_thread()
        for thread in "t", "t.id":
            self.assert_call(f"call_tool('diff', dict(thread={thread}))", "diff", {"thread": name})
            self.finish()

    def test_discard_and_ask(self) -> None:
        name = self.make_thread()
        self.assert_call("discard(); discard(t, ['x'])", "discard", {"threads": [name, "x"]})
        self.assertFalse(self.finish()["failed"])
        self.assert_call("ASK('why?')", "ask", {"question": "why?"}, is_error=True)
        self.assertIn("PtcToolError: text", self.finish()["stderr"])

    def test_thread_that_was_not_awaited(self) -> None:
        self.assertIn("await async_thread", self.cell("verify(async_thread('x'))")["stderr"])


class Tools(CellTest):
    def test_call_tool(self) -> None:
        self.begin("print(call_tool('a'), end=''); call_tool('b', {'n': 1})")
        self.assertEqual(self.host.receive(), {"call": {"name": "a", "args": {}}, "seq": 1})
        self.host.send(seq=1, text="one", is_error=False)
        self.assertEqual(self.host.receive(), {"call": {"name": "b", "args": {"n": 1}}, "seq": 2})
        self.host.send(seq=2, text="no", is_error=True)
        done = self.finish()
        self.assertEqual(done["stdout"], "one")
        self.assertTrue(done["stderr"].endswith("\nPtcToolError: no\n"), done["stderr"])

    def test_batch_is_one_message_and_failure_is_data(self) -> None:
        self.begin("print([(*r, r.ok) for r in call_tools([{'name': 'a'}] * 2)])")
        self.assertEqual(self.host.receive(), {"calls": [{"name": "a", "args": {}}] * 2, "seq": 1})
        results = [{"text": "yes", "is_error": False}, {"text": "no", "is_error": True}]
        self.host.send(seq=1, results=results)
        self.assert_printed("[('a', 'yes', None, True), ('a', '', 'no', False)]")

    def test_reply_of_the_wrong_length(self) -> None:
        self.begin("call_tools([{'name': 'a'}] * 25)")
        self.host.send(seq=self.host.receive()["seq"], results=[{"text": "", "is_error": False}])
        self.assertIn("PtcToolError", self.finish()["stderr"])

    def test_malformed_calls_send_nothing(self) -> None:
        self.assert_prints("print(call_tools([]))", "[]")
        for code in (
            "call_tools([{'name': 'a'}] * 26)",
            "call_tools([{'name': 'a'}, {'args': {}}])",
            "call_tools([{'name': 'a', 'args': []}])",
            "call_tools(['a'])",
            "call_tools({'name': 'a'})",
            "call_tools(None)",
            "call_tool(1)",
            "call_tool('a', {'x': {1}})",
            "call_tool('a', {'x': float('nan')})",
            "call_tool('a', {'x': 'x' * (64 << 20)})",
        ):
            with self.subTest(code):
                self.assertIn("\nPtcToolError: ", self.cell(code)["stderr"])
        self.begin("call_tool('a')")
        self.assertEqual(self.host.receive()["seq"], 1)

    def test_repeated_call_is_asked_again(self) -> None:
        self.begin("print(*[call_tool('run_command', {'command': 'test'}) for _ in range(2)])")
        for text in "red", "green":
            self.host.send(seq=self.host.receive()["seq"], text=text, is_error=False)
        self.assert_printed("red green")
