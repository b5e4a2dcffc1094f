# Checks on input that take too long for every run.
load viewer

@test "a small gzip file that unpacks to over 1 GiB is refused" {
    head -c 64M /dev/zero | gzip -1 >part.gz
    for _ in {1..17}; do cat part.gz; done >bomb.json.gz
    refused "bomb.json.gz: unpacked, it is larger than 1 GiB" bomb.json.gz
}

@test "no damage to a report ends in a traceback, over many more rounds" {
    python3 "$SOURCE/tests/viewer/properties.py" damage 600
}
