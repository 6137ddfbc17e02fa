#!/bin/sh
# A job to measure: it works, rests, and works twice as hard.
set -eu

work() {
    head -c 150000000 /dev/zero | sha256sum >/dev/null
}

echo "hashing on one core"
work
echo "resting"
sleep 1
echo "hashing on two cores"
work &
work
wait
