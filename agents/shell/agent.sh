#!/bin/sh
# A negobus agent in jq. It offers its best outcome, and accepts less and less as the deadline nears. It greets, logs text, counts its negotiations, and guesses that the opponent wants the opposite.
echo '{"type": "hello", "protocol": 1, "rules": ["private", "anl2024", "anl2026"], "features": ["multilateral", "opponent_model"], "capacity": 64}'
exec jq --null-input --compact-output --unbuffered '
def line($v): (map(select(.[0] <= $v))[-1] // .[0]) as [$x, $y] | (map(select(.[0] >= $v))[0] // .[-1]) as [$X, $Y]
  | if $x == $X then $y else $y + ($Y - $y) * ($v - $x) / ($X - $x) end;
def term($i; $v): .issues[$i].values as $all | .view.utility.terms[$i] | .weight * if $all then .scores[$all | index($v)] else .points | line($v) end;
def worth($o): [.view.utility.offset + ([range($o | length) as $i | term($i; $o[$i])] | add), .view.utility.cap // infinite] | min;
def best: . as $s | [.issues | to_entries[] | .key as $i | .value | .values // [.low, .high] | max_by(. as $v | $s | term($i; $v))];
def move($turn): ([.most * (1 - $turn.progress) + .view.reservation * $turn.progress, .view.reservation] | max) as $target
  | if $turn.offer and worth($turn.offer) >= $target then {action: "accept"} else {action: "offer", outcome: .best} end + if $turn.step == 0 then {text: "Hello. This is my negotiation number \(.number)."} else {} end;
foreach inputs as $m ({}; .this = .open[$m.id // ""] | if $m.type == "start" then .open[$m.id] = ($m | .best = best | .most = worth(.best) | .number = .memory.played + 1) elif $m.type == "end" then del(.open[$m.id]) else . end;
  .this | ($m.text // empty | debug | empty), {id: $m.id} + if $m.type == "start" then {type: "ready"} elif $m.type == "turn" then {type: "move", turn: $m.turn} + move($m)
  elif $m.type == "end" then {type: "done", memory: {played: .number}, model: (.view.utility | .terms[].weight *= -1 | .cap = null)} else empty end)'
