# shellcheck shell=bash disable=SC2154 # scripts/test-windows sets the variables, and sources this
# Passes files between the programs for Linux and for Windows, and plays across them.

on_linux() {
  timeout 120 "$linux/bin/$1" "${@:2}" </dev/null
}

on_windows() {
  timeout 120 "$work/programs/$1" "${@:2}" </dev/null
}

# serve SYSTEM FLAGS... starts arena-server, and sets `address` and `server`.
serve() {
  : >server.out
  "on_$1" arena-server --bind 127.0.0.1 --port 0 "${@:2}" >server.out 2>server.err &
  server=$!
  until address=$(sed -n 's/^listening on //p' server.out) && [[ $address ]]; do
    kill -0 "$server" 2>/dev/null || fail "arena-server: $(cat server.err)"
    sleep 0.1
  done
}

say "A match on Linux is run again on Windows, and that again on Linux"
serve linux --ticks 400 --round-seconds 4 --journal 'матч 1.twj' --record 'матч 1.twr' --save 'мир 1'
on_linux arena-client "$address" --headless --bots 3 --latency 80 --loss 3 >/dev/null
wait "$server"
on_windows arena-server --rerun 'матч 1.twj' --threads 2 --journal 'матч 2.twj' --log-level warning --record 'матч 2.twr' \
  --save 'мир 2'
on_linux arena-server --rerun 'матч 2.twj' --log-level warning

say "Each system reads the other's recording and save"
for name in 'матч %d.twr' 'мир %d'; do
  on_windows tickwire-replay export "${name/\%d/1}" >windows.csv
  on_linux tickwire-replay export "${name/\%d/2}" >linux.csv
  cmp windows.csv linux.csv
  (($(wc -l <linux.csv) > 10)) || fail "$name has no rows"
done

say "Pipes are binary, and nothing is overwritten without --force"
"$work/programs/tickwire-replay" cut - -o - <'матч 1.twr' | cat >piped.twr
on_linux tickwire-replay diff 'матч 1.twr' piped.twr
refuses_to_overwrite() {
  echo mine >'моё дело'
  if on_windows "$@" 'моё дело' 2>refusal; then fail "$* overwrote a file"; fi
  grep -F 'моё дело' refusal
  [[ $(<'моё дело') == mine ]] || fail "$* changed a file"
}
refuses_to_overwrite tickwire-replay cut 'матч 1.twr' -o
refuses_to_overwrite tickwire-replay import linux.csv -o
for flag in record save journal report; do
  refuses_to_overwrite arena-server --rerun 'матч 1.twj' "--$flag"
done
refuses_to_overwrite tickwire-token keygen

say "A key is private enough to be read back, and a redirected input is not replaced"
[[ $(on_windows tickwire-token keygen 'мой ключ') == "$(on_windows tickwire-token public 'мой ключ')" ]] ||
  fail "the key was not read back"
cp linux.csv input.csv
if timeout 120 wine cmd /c 'tickwire\tickwire-replay import - -o input.csv --force <input.csv' </dev/null; then
  fail "import replaced its input"
fi
cmp linux.csv input.csv

if [[ $enet ]]; then
  for pair in "linux windows" "windows linux"; do
    say "A server on ${pair% *}, and a client on ${pair#* }"
    serve "${pair% *}" --ticks 600 --record server.twr --force
    "on_${pair#* }" arena-client "$address" --headless --record client.twr --force
    wait "$server"
    on_linux tickwire-replay diff server.twr client.twr --view
  done
fi
