#!/usr/bin/env bats
# The C API's copies, completion queues and fills.
load ../helpers
load api

# Rows are destinations and columns sources: host, pinned, device 0, device 1.
STAGED="hhdd hhdd ddds ddsd"
PEERS="hhdd hhdd dddp ddpd"

@test "a copy between any two places arrives, by the route that peer access allows" {
    both "$PROGRAMS/copies" routes
    same "$output" "$STAGED"$'\n'"$PEERS"
    same "$(report '[.copies[] | select(.api == "gpumem_copy") | .direction] | unique')" \
        '["DtoD","DtoH","HtoD","PtoP"]'
    both GPUSIM_PEER_ACCESS=off "$PROGRAMS/copies" routes
    same "$output" "$STAGED"$'\n'"$STAGED"
}

@test "the route follows peer access that the program enables itself" {
    both "$PROGRAMS/copies" own_peer_access
}

@test "a copy takes its turn on the stream, and waits only if there is no result to tell" {
    both "$PROGRAMS/copies" on_a_stream
}

@test "a host-to-host copy is ordered on the stream if asked, without blocking the caller" {
    both "$PROGRAMS/copies" host_in_order
}

@test "a bad copy's error carries its label" {
    both "$PROGRAMS/copies" bad_copies
}

@test "a copy can be captured, and no call ends the capture" {
    both "$PROGRAMS/copies" in_a_capture
}

@test "a queue gets each copy's status and pointer when it ends, and drains after a close" {
    both "$PROGRAMS/copies" posts
}

@test "a device fault or a refused callback still gives a completion" {
    both "$PROGRAMS/copies" posts_faults
}

@test "each completion reaches exactly one of several waiting threads" {
    both "$PROGRAMS/copies" many_waiters
}

@test "destroying a queue wakes its waiters, and its copies carry on" {
    both "$PROGRAMS/copies" destroyed_in_use
}

@test "zeros and poison fill exactly the span, after the stream's earlier work" {
    both "$PROGRAMS/copies" constant_fills
}

@test "random floats and doubles are uniform, and depend only on the seed" {
    both "$PROGRAMS/copies" random_fills
}
