"""A scripted model for the OpenAI Agents SDK."""

import json
import uuid

import clerk
from agents import Model, ModelResponse, Usage, set_tracing_disabled
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

set_tracing_disabled(True)  # or the SDK would send each run to OpenAI


class Scripted(Model):
    def __init__(self, act=clerk.act):
        self.act, self.requests = act, []

    def output(self, items):
        texts = [text for item in items if isinstance(text := item.get("content") or item.get("output"), str)]
        self.requests.append(texts)
        id = uuid.uuid4().hex
        if call := self.act(texts):
            arguments = json.dumps(call[1])
            return [ResponseFunctionToolCall(type="function_call", call_id=id, name=call[0], arguments=arguments)]
        text = ResponseOutputText(type="output_text", text="All done!", annotations=[])
        return [ResponseOutputMessage(type="message", id=id, role="assistant", status="completed", content=[text])]

    async def get_response(self, system_instructions, input, *more, **named):
        return ModelResponse(self.output(input), Usage(), uuid.uuid4().hex)

    async def stream_response(self, system_instructions, input, *more, **named):
        response = Response.model_construct(id=uuid.uuid4().hex, output=self.output(input), usage=None)
        yield ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)
