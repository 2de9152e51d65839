import pytest

import camel_rp as rp

pytest.importorskip("mistralrs")


@pytest.mark.slow
def test_embedded_model_acts_out_its_own_plan(tmp_path):
    # Greedy decoding, so that every run says the same.
    record = rp.run(rp.RolePlay(), "Plan a birthday party for a six-year-old", out=tmp_path, temperature=0)

    assert (record.stop_reason, record.instructions_from) == ("task_done", "plan")
    assert [message.role for message in record.messages] == ["user", "assistant"] * 3
    said = [message.content for message in record.messages]
    assert len(set(said)) == 6
    assert all(instruction.removeprefix("Instruction: ") in record.plan for instruction in said[::2])
    assert all(solution.startswith("Solution:") for solution in said[1::2])
    assert "party" in record.specified_task.lower() and "party" in " ".join(said[1::2]).lower()
    assert record.usage.completion_tokens > 0 and record.cost == 0
