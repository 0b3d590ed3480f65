"""Prints reference.json: what Hugging Face's transformers, in float32, makes of the example's default model.

    pip install torch transformers && python3 tests/llm/reference.py >tests/llm/reference.json
"""
import json
from typing import Any

import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# At each of its steps the best logit leads by 0.5 or more, so rounding does not decide the text.
QUESTION = "Name the planets of the solar system in order."
# More than one batch of tokens.
LONG_QUESTION = " ".join(f"Box {i} holds {i * 7 % 23} pens." for i in range(60)) + " What do the boxes hold?"
LLAMA_3_ROPE = {"rope_type": "llama3", "rope_theta": 100000.0, "factor": 8.0, "low_freq_factor": 1.0,
                "high_freq_factor": 4.0, "original_max_position_embeddings": 64}


def run(question: str, steps: int, **changes: Any) -> dict[str, Any]:
    """Takes the likeliest token at each step, and keeps the best logits and a spread of the others."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, **changes)
    text = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True,
                                         tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=False)
    reply: list[int] = []
    logits = []
    for step in range(steps):
        with torch.no_grad():
            scores = model(torch.tensor([prompt + reply])).logits[0, -1]
        kept = scores.topk(8).indices.tolist() + list(range(step * 97, len(scores), 2048))
        logits.append({token: round(scores[token].item(), 4) for token in kept})
        reply.append(kept[0])
    return {"question": question, "changes": changes, "prompt": prompt, "reply": reply,
            "text": tokenizer.decode(reply), "logits": logits}


print(json.dumps({"transformers": transformers.__version__, "model": MODEL, "plain": run(QUESTION, 16),
                  "lengthy": run(LONG_QUESTION, 2), "scaled": run(QUESTION, 2, rope_parameters=LLAMA_3_ROPE)}))
