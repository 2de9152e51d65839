"""A price belongs to one model at one address."""

import pytest

import camel_rp as rp
from camel_rp.runner.checking import side_run
from tests.support.dialogue import write
from tests.support.runs import dialogue, generate, task_file, tasks
from tests.support.spoilt import spoiling

GPT_4O_CALL = (100 * 2.5 + 10 * 10) / 1e6
GIVEN_CALL = 10 * 1000 / 1e6


async def ask_both(chat, task):
    for name in ("first", "second"):
        await chat.ask(rp.Agent(name), "Why?")


def judging_cost():
    return side_run.cost(rp.Run("run").folder.glob("curation/*"))


@pytest.fixture
def hosted(scripted):
    return scripted(lambda request: spoiling(1, 0)(request | {"model": "judge"}))


def test_free_speakers_do_not_make_a_hosted_judge_free(scripted, hosted):
    judge = {"model": "gpt-4o", "base_url": hosted.url}
    options = {"price": "0,0", "budget": 0.01, "max_tokens": 10, "judge": True, "roles": {"judge": judge}}
    with pytest.raises(rp.Paused, match="budget"):
        generate(scripted(spoiling(1, 0)), tasks(40), **options)
    assert 0 < len(hosted.requests) * GPT_4O_CALL == pytest.approx(judging_cost())
    assert judging_cost() <= 0.01


@pytest.mark.parametrize("general_model", ["other", ""])
@pytest.mark.parametrize("role", ["judge", "embedder"])
def test_a_judge_or_an_embedder_of_another_name_needs_its_own_price(scripted, role, general_model):
    endpoint = scripted(dialogue())
    options = {"judge_model": "unlisted"} if role == "judge" else {"embedding_model": "unlisted", "remember": "task"}
    with pytest.raises(rp.UsageError, match=rf"'unlisted'.*\[roles.{role}\]"):
        generate(endpoint, tasks(1), model=general_model, price="0,0", budget=1, **options)
    assert not endpoint.requests


@pytest.mark.parametrize(
    ("second", "is_elsewhere", "cost"),
    [
        ({}, False, GIVEN_CALL),
        ({}, True, None),
        ({"model": "gpt-4o"}, False, GPT_4O_CALL),
        ({"model": "gpt-4o"}, True, GPT_4O_CALL),
        ({"model": "gpt-4o", "price": "0,0"}, False, 0),
        ({"model": "unlisted"}, False, GIVEN_CALL),
        ({"model": "unlisted"}, True, None),
    ],
)
def test_the_price_of_a_second_speaker(scripted, second, is_elsewhere, cost):
    general, other = scripted(lambda _: "Because."), scripted(lambda _: "Because.")
    roles = {"second": second | {"base_url": other.url if is_elsewhere else f"{general.url}/"}}
    record = rp.run(ask_both, "Ask", out="run", base_url=general.url, model="m", price="0,1000", roles=roles)
    assert record.cost == (None if cost is None else pytest.approx(GIVEN_CALL + cost))


def test_the_only_model_that_is_named_has_the_price(scripted):
    endpoint = scripted(lambda _: "<TASK_DONE>")
    names = {"model": "", "user_model": "gpt-4o", "assistant_model": "gpt-4o"}
    assert generate(endpoint, tasks(1), price="0,0", **names).status().cost == 0


@pytest.mark.parametrize(
    ("speakers", "flags", "is_priced"),
    [
        ("", ["--price", "0,1000"], True),
        ('model = "other"\nprice = [0, 0]', [], False),
        ('user-model = "user"\nprice = [0, 0]', [], False),
        ('model = "other"\nprice = [0, 0]', ["--price", "0,1000"], True),
        ('model = "judge"\nprice = [0, 1000]', [], True),
        ('[roles.judge]\nmodel = "cheap"\nprice = [0, 0]', [], False),
    ],
)
def test_curate_takes_only_a_price_that_is_the_judges(scripted, hosted, cli, speakers, flags, is_priced):
    generate(scripted(spoiling(1, 0)), tasks(1))
    flags = [*flags, "--config", write("job.toml", speakers), "--base-url", hosted.url]
    assert cli("curate", "run", "--judge-model", "judge", *flags).exit_code == 0
    assert judging_cost() == (pytest.approx(GIVEN_CALL) if is_priced else None)


@pytest.mark.parametrize("moved", ["--model", "--base-url"])
def test_a_files_price_does_not_follow_a_flag(scripted, cli, moved):
    named, other = scripted(dialogue()), scripted(dialogue())
    config = write("job.toml", f'model = "m"\nbase-url = "{named.url}"\nprice = [0, 0]\nbudget = 1')
    result = cli("generate", task_file(1), "--out", "run", "--config", config, moved, other.url)
    assert (result.exit_code, "--budget needs a price" in result.stderr) == (2, True)


def test_a_fork_keeps_the_price_only_at_the_same_address(scripted):
    first, second = scripted(dialogue(1)), scripted(dialogue(1))
    parent = rp.run(rp.RolePlay(), "Write", out="run", price="0,1000", specify=False, **first.options)
    assert rp.Run("run").fork(parent.id, at=1, base_url=first.url).cost > 0
    assert rp.Run("run").fork(parent.id, at=1, base_url=second.url).cost is None
