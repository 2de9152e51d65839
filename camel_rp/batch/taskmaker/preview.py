"""`--dry-run`: the size, a prompt and the cost, with no call and no write."""

from camel_rp.backends.prices import Tokens, price_of
from camel_rp.batch.job import Job
from camel_rp.batch.progress import money
from camel_rp.batch.taskmaker.lister import LISTER, Order, prompt_for
from camel_rp.batch.taskmaker.plan import Plan

_ITEM_TOKENS = 35
_CHARACTERS_PER_TOKEN = 4


def preview(plan: Plan, job: Job) -> str:
    cell = tuple((axis.column, plan.values.get(axis, [f"<{axis.column}>"])[0]) for axis in plan.lengths)
    task = Order(plan.flow, plan.subject, cell).as_task(plan.list_length, [])
    prompt = prompt_for(task, lambda name, **more: job.prompts.render(name, **(job.variables_of(task) | more)))
    price = price_of(job.models[LISTER.name])
    cost = "unknown (--price IN,OUT sets a price)"
    if price:
        per_call = price.of(Tokens(len(prompt) / _CHARACTERS_PER_TOKEN, plan.list_length * _ITEM_TOKENS))
        cost = f"about {money(plan.calls * per_call)}, without reasoning tokens or lists that are already bought"
    return f"--- {plan.flow}.txt ---\n{prompt}\n\n{plan}\nCost: {cost}"
