"""Writes the files beside it, which are real output of AutoGen and of two OpenTelemetry instrumentations.

Run it in an environment of its own, with autogen-agentchat==0.7.5, autogen-ext==0.7.5, openai, httpx,
opentelemetry-sdk, opentelemetry-exporter-otlp-proto-common, opentelemetry-instrumentation-openai-v2,
opentelemetry-util-genai==0.4b0 and openinference-instrumentation-openai. The replies are scripted, and nothing is sent.

    for kind in autogen openinference genai genai-events; do python make.py $kind; done
"""

import asyncio
import base64
import json
import os
import sys
from pathlib import Path

import httpx2
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.teams import Swarm
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient
from google.protobuf.json_format import MessageToDict
from openai import OpenAI
from openinference.instrumentation import using_session
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor as GenAI
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

HERE = Path(__file__).parent
TOOL = {"name": "find_order", "parameters": {"type": "object", "properties": {"number": {"type": "integer"}}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "find_order", "arguments": '{"number": 7}'}}


def find_order(number: int) -> str:
    """Look an order up."""
    return f"Order {number} is lost."


def calling(call_id, name, arguments="{}", thought=None):
    calls, usage = [FunctionCall(call_id, arguments, name)], RequestUsage(prompt_tokens=9, completion_tokens=3)
    return CreateResult(finish_reason="function_calls", content=calls, usage=usage, cached=False, thought=thought)


def replaying(*replies):
    able = {"function_calling": True, "vision": False, "json_output": False, "structured_output": False}
    return ReplayChatCompletionClient(replies, model_info=able | {"family": "unknown"})


async def autogen():
    triage = replaying(
        calling("c1", "find_order", '{"number": 7}', "Look first."), calling("c2", "transfer_to_refunds")
    )
    refunds = replaying(calling("c3", "transfer_to_user"), "Refunded. TERMINATE")
    agents = [
        AssistantAgent("triage", triage, tools=[find_order], handoffs=["refunds"]),
        AssistantAgent("refunds", refunds, handoffs=["user"]),
    ]
    team = Swarm(agents, termination_condition=HandoffTermination("user") | TextMentionTermination("TERMINATE"))
    first = await team.run(task="Where is order 7?")
    result = await team.run(task=HandoffMessage(source="user", target="refunds", content="Refund it."))
    result.messages = [*first.messages, *result.messages]
    (HERE / "autogen.json").write_text(result.model_dump_json() + "\n")


def converse(tracer, attributes_of):
    """One agent calls a tool and answers. Another then takes the user's next message, with all the history."""
    replies = iter([{"tool_calls": [CALL]}, {"content": "It is lost."}, {"content": "Refunded."}])

    def answer(_):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | next(replies)}
        return httpx2.Response(200, json={"id": "r", "model": "small", "choices": [choice]})

    client = OpenAI(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(answer)))
    history = [{"role": "user", "content": "Where is order 7?"}]

    def ask(system, **tools):
        messages = [{"role": "system", "content": system}, *history]
        reply = client.chat.completions.create(model="small", messages=messages, **tools).choices[0].message
        history.append(reply.model_dump(exclude_none=True))

    with tracer.start_as_current_span("triage", attributes=attributes_of("triage")):
        ask("You sort requests.", tools=[{"type": "function", "function": TOOL}])
        history.append({"role": "tool", "tool_call_id": "c1", "content": find_order(7)})
        ask("You sort requests.", tools=[{"type": "function", "function": TOOL}])
    history.append({"role": "user", "content": "Refund it."})
    with tracer.start_as_current_span("refunds", attributes=attributes_of("refunds")):
        ask("You refund.")


def with_hex_ids(value):
    """The one way in which OTLP's JSON differs from protobuf's own, besides numbers for enums."""
    if isinstance(value, list):
        return list(map(with_hex_ids, value))
    if isinstance(value, dict):
        return {k: base64.b64decode(v).hex() if k.endswith("Id") else with_hex_ids(v) for k, v in value.items()}
    return value


def trace(name, instrumentor, attributes_of):
    spans, logs = InMemorySpanExporter(), InMemoryLogRecordExporter()
    tracers, loggers = TracerProvider(), LoggerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    loggers.add_log_record_processor(SimpleLogRecordProcessor(logs))
    instrumentor.instrument(tracer_provider=tracers, logger_provider=loggers)
    converse(tracers.get_tracer("shop"), attributes_of)
    instrumentor.uninstrument()
    batches = [encode_spans(spans.get_finished_spans()), encode_logs(logs.get_finished_logs())]
    lines = (with_hex_ids(MessageToDict(batch, use_integers_for_enums=True)) for batch in batches)
    (HERE / name).write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines if line))


def genai_agent(name):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, "gen_ai.conversation.id": "s1"}


if __name__ == "__main__":
    kind = sys.argv[1]  # One a process, since the version of the convention is read only once.
    if kind == "autogen":
        asyncio.run(autogen())
    elif kind == "openinference":
        with using_session("s1"):
            trace("openinference.jsonl", OpenInference(), lambda _: {"openinference.span.kind": "AGENT"})
    else:
        is_latest = kind == "genai"
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only" if is_latest else "true"
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental" if is_latest else ""
        trace(f"{kind}.jsonl", GenAI(), genai_agent)
