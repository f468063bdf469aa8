#!/usr/bin/env python3
"""Queues one task for each prompt and prints the verdicts, by files alone. Usage: batch.py HOME REPO PROMPT..."""
import json
import sys
import time
import uuid
from pathlib import Path

home, repo, prompts = Path(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3:]
batch = f"batch-{uuid.uuid4().hex[:8]}"
tasks = [{"task_id": f"{batch}-{n}", "repo": str(repo), "prompt": prompt} for n, prompt in enumerate(prompts, 1)]

# intray ignores dotfiles, so the rename makes the file appear whole.
draft = home / "inbox" / f".{batch}"
draft.write_text(json.dumps(tasks))
draft.rename(draft.with_name(f"{batch}.json"))


def wait_for(task_id):
    # A list is accepted or rejected whole, and a rejection has the file's name.
    paths = [home / "outbox" / name for name in (f"{task_id}/report.json", f"{task_id}/escalation.json", f"{batch}/escalation.json")]
    while True:
        for path in paths:
            if path.exists():
                return json.loads(path.read_text(encoding="utf-8"))
        time.sleep(0.5)


outcomes = [wait_for(task["task_id"]) for task in tasks]
for outcome in outcomes:
    print(outcome["verdict"], outcome["branch"] or ascii(outcome["reason"]["message"]))
sys.exit(any(outcome["verdict"] != "PASS" for outcome in outcomes))
