/* Random calls, with gates, failures and refusals on random ranks. All ranks draw the same numbers,
 * and each keeps a serial model of everybody's arrays. TARRY_SEEDS sets the number of programs. */
#include "tests/distributed/ranks.h"

enum {
    MAX_RANKS = 8,
    SLOTS = 6, /* in pairs of one type: plain, staged and large */
    LARGE_PAIR = 2,
    BURSTS = 4,
    STEPS = 16,
    FAILED = -1,
    NOBODY = -1
};

static uint64_t state;
static tarry_array *arrays[SLOTS];
static int64_t model[MAX_RANKS][SLOTS]; /* the value of every element, or FAILED */
static test_gate gates[BURSTS * STEPS];
static int gates_pushed, gates_opened;

/* One rank's call may be refused, or differ from the others'. */
static struct { int refuser, dissenter; } trouble;

static int draw(int count) {
    state = state * UINT64_C(6364136223846793005) + 1;
    return (int)((state >> 33) % (uint64_t)count);
}

static bool is_troubled(void) {
    return trouble.refuser != NOBODY || trouble.dissenter != NOBODY;
}

static void assert_taken_unless_refused(tarry_error *error) {
    if (rank == trouble.refuser)
        ASSERT_ERROR(error, TARRY_ERR_INVALID, "NULL");
    else
        ASSERT_OK(error);
}

static tarry_array *argument(int slot) {
    return rank == trouble.refuser ? NULL : arrays[slot];
}

static tarry_reduction reduction(void) {
    return rank == trouble.dissenter ? TARRY_REDUCE_MAX : TARRY_REDUCE_SUM;
}

/* What the sum of a slot comes to, or with a root its broadcast. */
static int64_t outcome(int slot, int root) {
    if (is_troubled())
        return FAILED;
    if (root != NOBODY)
        return model[root][slot];
    int64_t sum = 0;
    for (int each = 0; each < ranks; each++) {
        if (model[each][slot] == FAILED)
            return FAILED;
        sum += model[each][slot];
    }
    return tarry_array_dtype(arrays[slot]) == TARRY_U16 ? (uint16_t)sum : (uint32_t)sum;
}

static void deliver(int slot, int root, int64_t value) {
    for (int each = 0; each < ranks; each++) {
        if (each != root && each != trouble.refuser)
            model[each][slot] = value;
    }
}

static void fill(int owner, int slot) {
    model[owner][slot] = draw(60000);
    if (rank == owner)
        tarry_op_copy_into(scope, arrays[slot],
                           SCALAR(tarry_array_dtype(arrays[slot]), (double)model[owner][slot]));
}

static void fill_all(int owner, int slot) {
    (void)owner;
    for (int each = 0; each < ranks; each++) {
        fill(each, slot);
        fill(each, slot ^ 1);
    }
}

static void spoil(int owner, int slot) {
    model[owner][slot] = FAILED;
    if (rank == owner)
        PUSH(engine, .fn = test_fail_with, .data = "broken",
             .deps = {WRITES(tarry_array_var(arrays[slot]))});
}

static void hold_up(int owner, int slot) {
    if (rank == owner && model[owner][slot] != FAILED)
        PUSH_DEFERRED_GATE(&gates[gates_pushed++], engine,
                           .deps = {WRITES(tarry_array_var(arrays[slot]))});
}

static void allreduce(int owner, int slot) {
    const int to = slot ^ (owner % 2);
    assert_taken_unless_refused(
        tarry_comm_allreduce(comm, arrays[to], argument(slot), reduction()));
    deliver(to, NOBODY, outcome(slot, NOBODY));
}

static void broadcast(int root, int slot) {
    trouble.dissenter = NOBODY;
    assert_taken_unless_refused(tarry_comm_broadcast(comm, argument(slot), root));
    deliver(slot, root, outcome(slot, root));
}

static void send_and_receive(int sender, int slot) {
    const int receiver = draw(ranks), to = slot ^ draw(2);
    trouble.dissenter = NOBODY;
    if (trouble.refuser != sender && trouble.refuser != receiver)
        trouble.refuser = NOBODY;
    if (rank == sender)
        assert_taken_unless_refused(tarry_comm_send(comm, argument(slot), receiver));
    if (rank == receiver)
        assert_taken_unless_refused(tarry_comm_receive(comm, argument(to), sender));
    if (receiver != trouble.refuser)
        model[receiver][to] = outcome(slot, sender);
}

static void ship_tree(int owner, int slot) {
    const int root = slot % 2 ? owner : NOBODY;
    if (root != NOBODY)
        trouble.dissenter = NOBODY;
    tarry_tree *tree = rank == trouble.refuser ? NULL : tree_of(arrays, SLOTS);
    assert_taken_unless_refused(root == NOBODY ? tarry_comm_allreduce_tree(comm, tree, reduction())
                                               : tarry_comm_broadcast_tree(comm, tree, root));
    tarry_tree_release(tree);
    for (int pair = 0; pair < SLOTS / 2; pair++) {
        const int64_t first = outcome(2 * pair, root), second = outcome(2 * pair + 1, root);
        const bool both_fail = pair != LARGE_PAIR && (first == FAILED || second == FAILED);
        deliver(2 * pair, root, both_fail ? FAILED : first);
        deliver(2 * pair + 1, root, both_fail ? FAILED : second);
    }
}

static void take_a_step(void) {
    static void (*const steps[])(int owner, int slot) = {
        fill,      fill_all,  fill_all,         fill_all,
        spoil,     hold_up,   hold_up,          allreduce,
        allreduce, broadcast, send_and_receive, send_and_receive,
        ship_tree};
    const int kind = draw(16), culprit = draw(ranks), owner = draw(ranks), slot = draw(SLOTS);
    trouble.refuser = kind == 0 ? culprit : NOBODY;
    trouble.dissenter = kind == 1 && ranks > 1 ? culprit : NOBODY;
    steps[draw(sizeof steps / sizeof *steps)](owner, slot);
}

/* Gates open in program order, so none waits for a later one, on whichever rank. */
static void compare_with_the_model(int seed) {
    while (gates_opened < gates_pushed)
        test_gate_open(&gates[gates_opened++]);
    for (int slot = 0; slot < SLOTS; slot++) {
        tarry_error *error = wait_for(arrays[slot]);
        ASSERT_MSG(!error == (model[rank][slot] != FAILED), "seed %d, rank %d, slot %d: %s", seed,
                   rank, slot, error ? tarry_error_message(error) : "no error");
        if (!error)
            assert_all(arrays[slot], (double)model[rank][slot]);
        tarry_error_release(error);
    }
}

RANK_TEST(random_calls_match_a_serial_model) {
    const char *seeds = getenv("TARRY_SEEDS");
    ASSERT(ranks <= MAX_RANKS);
    for (int seed = 0; seed < (seeds ? strtol(seeds, NULL, 10) : 4); seed++) {
        state = (uint64_t)seed;
        gates_pushed = gates_opened = 0;
        memset(model, 0, sizeof model);
        for (int slot = 0; slot < SLOTS; slot++)
            arrays[slot] = slot / 2 == 1 ? EVERY(ZEROS(TARRY_U16, 3), -1)
                                         : ZEROS(TARRY_U32, slot / 2 == LARGE_PAIR ? 70000 : 3);
        for (int step = 1; step <= BURSTS * STEPS; step++) {
            take_a_step();
            if (step % STEPS == 0)
                compare_with_the_model(seed);
        }
        forget_failures();
        ASSERT_OK(tarry_scope_reset(scope));
    }
}
