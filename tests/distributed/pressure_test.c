/* A rank that is ahead is held to the engine's limits, unless the others are waiting for it. */
#include "tests/distributed/ranks.h"

enum {
    LIMIT = 4,
    MANY = 5 * LIMIT,
    LARGE = 1 << 18 /* floats */
};

static void with_limits(tarry_engine_options options, void (*body)(void)) {
    rank_body = body;
    options.workers = 1;
    with_engine(options, with_comm);
}

static tarry_array *ready(int64_t size, double value) {
    tarry_array *array = filled(TARRY_F32, size, value);
    ASSERT_OK(wait_for(array));
    return array;
}

/* It fails once, as for Ctrl-C, and only after the ranks have had time to look for a circle. */
static tarry_error *interrupt_once(void *checks) {
    return ++*(int *)checks == 2 ? tarry_error_create(TARRY_ERR_CANCELLED, "Ctrl-C") : NULL;
}

static void expect_to_block(void) {
    static int checks;
    checks = 0;
    ASSERT_OK(tarry_engine_set_interrupt(engine, interrupt_once, &checks));
}

static void queue_collectives(void) {
    tarry_array *x = ready(3, 1), *sum = ready(3, 0), *last = ready(3, 0);
    if (is_last)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < LIMIT; i++)
        ASSERT_OK(tarry_comm_allreduce(comm, sum, x, TARRY_REDUCE_SUM));
    if (is_last) {
        ASSERT_OK(tarry_comm_allreduce(comm, last, x, TARRY_REDUCE_SUM));
        ASSERT_ERROR(wait_for(last), TARRY_ERR_CANCELLED, "rank 0 failed");
    } else {
        expect_to_block();
        ASSERT_ERROR(tarry_comm_allreduce(comm, last, x, TARRY_REDUCE_SUM), TARRY_ERR_CANCELLED,
                     "Ctrl-C");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    assert_all(sum, ranks);
    assert_ranks_are_in_step();
}

TEST(a_collective_waits_for_room_and_if_interrupted_fails_on_the_other_ranks) {
    with_limits((tarry_engine_options){.max_pending_tasks = LIMIT}, queue_collectives);
}

static void queue_ops_behind_a_collective(void) {
    tarry_array *x = ready(LARGE, 1);
    if (is_last)
        MPI_Barrier(MPI_COMM_WORLD);
    ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_SUM));
    if (!is_last) {
        expect_to_block();
        tarry_scope *ahead = tarry_scope_open(engine);
        for (int i = 0; i < 10 * MANY; i++)
            tarry_op_add(ahead, x, x);
        ASSERT(test_stats(engine).promised_bytes <= (LIMIT + 1) * sizeof(float) * LARGE);
        ASSERT_ERROR(tarry_scope_close(ahead), TARRY_ERR_CANCELLED, "Ctrl-C");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    assert_all(x, ranks);
}

TEST(ops_behind_a_collective_are_held_to_the_limit_on_bytes) {
    with_limits((tarry_engine_options){.max_pending_bytes = LIMIT * sizeof(float) * LARGE,
                                       .flags = TARRY_ENGINE_NO_FUSION},
                queue_ops_behind_a_collective);
}

/* A rank in the middle is waited for, but not by the one that it waits for. */
static void send_down_a_line(void) {
    tarry_array *x = ready(3, rank), *received = ready(3, 0);
    for (int i = 0; !is_last && i < MANY; i++)
        ASSERT_OK(tarry_comm_send(comm, x, next));
    if (!is_last)
        ASSERT_ERROR(tarry_wait_for_room(engine, 30 * TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "");
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank > 0 && i < MANY; i++)
        ASSERT_OK(tarry_comm_receive(comm, received, previous));
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    assert_all(received, rank > 0 ? previous : 0);
}

TEST(a_nonblocking_rank_has_no_room_until_its_sends_are_received) {
    with_limits(
        (tarry_engine_options){.max_pending_tasks = LIMIT, .flags = TARRY_ENGINE_NONBLOCKING},
        send_down_a_line);
}

static void use_two_communicators_in_either_order(void) {
    tarry_comm *comms[] = {comm, NULL};
    ASSERT_OK(tarry_comm_create(engine, MPI_COMM_WORLD, &comms[1]));
    tarry_array *arrays[] = {ready(3, rank), ready(3, 10 * rank)};
    for (int i = rank * MANY; i < (rank + 2) * MANY; i++) {
        const int which = i / MANY % 2;
        ASSERT_OK(
            tarry_comm_allreduce(comms[which], arrays[which], arrays[which], TARRY_REDUCE_MAX));
    }
    tarry_comm_release(comms[1]);
    assert_all(arrays[0], ranks - 1);
    assert_all(arrays[1], 10 * (ranks - 1));
}

static void send_all_before_receiving(int to, int from) {
    tarry_array *x = ready(3, rank);
    for (int i = 0; i < MANY; i++)
        ASSERT_OK(tarry_comm_send(comm, x, to));
    for (int i = 0; i < MANY; i++)
        ASSERT_OK(tarry_comm_receive(comm, x, from));
    assert_all(x, from);
}

static void send_round_a_ring(void) {
    send_all_before_receiving(next, previous);
}

static void send_to_itself(void) {
    send_all_before_receiving(rank, rank);
}

/* Only rank 0 meets back-pressure. The others wait for a result. */
static void join_collectives_only_after_a_message(void) {
    tarry_array *x = ready(3, rank), *message = ready(3, rank + 7);
    if (rank > 0) {
        ASSERT_OK(tarry_comm_receive(comm, message, previous));
        assert_all(message, 7);
    }
    if (rank > 0 && !is_last)
        ASSERT_OK(tarry_comm_send(comm, message, next));
    for (int i = 0; i < MANY; i++)
        ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_MAX));
    if (rank == 0)
        ASSERT_OK(tarry_comm_send(comm, message, next));
    assert_all(x, ranks - 1);
}

/* Rank 0's sends are received only after a collective that waits behind its own mapping. */
static void keep_a_mapping_before_a_collective(void) {
    tarry_array *x = ready(3, 1), *message = ready(3, rank + 7);
    tarry_mapping *mapping = NULL;
    if (rank == 0)
        ASSERT_OK(tarry_array_map(x, TARRY_WRITE, TARRY_FOREVER, &mapping));
    ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_SUM));
    for (int i = 0; rank == 0 && i < MANY; i++)
        ASSERT_OK(tarry_comm_send(comm, message, ranks - 1));
    tarry_mapping_release(mapping);
    assert_all(x, ranks);
    for (int i = 0; is_last && i < MANY; i++)
        ASSERT_OK(tarry_comm_receive(comm, message, 0));
    assert_all(message, is_last ? 7 : rank + 7);
}

static void (*const circles[])(void) = {use_two_communicators_in_either_order, send_round_a_ring,
                                        send_to_itself, join_collectives_only_after_a_message,
                                        keep_a_mapping_before_a_collective};

TEST_LOOP(back_pressure_gives_way_to_ranks_that_wait_in_a_circle,
          sizeof circles / sizeof *circles) {
    with_limits((tarry_engine_options){.max_pending_tasks = LIMIT}, circles[_i]);
}

/* The reports of the circle have lapsed. */
static void run_ahead_after_a_circle(void) {
    send_round_a_ring();
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    MPI_Barrier(MPI_COMM_WORLD);
    queue_collectives();
}

TEST(back_pressure_holds_again_once_a_circle_is_over) {
    with_limits((tarry_engine_options){.max_pending_tasks = LIMIT}, run_ahead_after_a_circle);
}
