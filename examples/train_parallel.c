/* Trains the network of train.c on several processes:
 *
 *     mpirun -n 3 examples/train_parallel
 *
 * Every rank has the whole network, and takes its share of each batch. One call adds up their
 * gradients. It only queues work like any op, so the last layer's gradient can be on its way while
 * the first layer's is computed. All ranks then take the same step, which is that of train.c. */
#include <inttypes.h>

#include <tarry/mpi.h>

#include "model.h"
#include "network.h"
#include "options.h"

/* Queues a step on this rank's share of a batch, and gives the loss of that share. */
static tarry_array *learn_together(tarry_scope *scope, tarry_comm *comm, tarry_tree *net,
                                   batch share, double rate) {
    tarry_tape *tape = NULL;
    tarry_tree *gradients = NULL;
    check(tarry_tape_create(tarry_array_engine(share.images), &tape));
    check(tarry_tape_watch_tree(tape, net));
    tarry_scope_set_tape(scope, tape);
    tarry_array *loss = cross_entropy(scope, net, share);
    tarry_scope_set_tape(scope, NULL);
    check(tarry_tape_backward(tape, loss, NULL, 0));
    check(tarry_tape_gradient_tree(tape, net, &gradients));
    tarry_tape_release(tape);

    check(tarry_comm_allreduce_tree(comm, gradients, TARRY_REDUCE_SUM));
    descend(scope, net, gradients, rate);
    tarry_tree_release(gradients);
    return loss;
}

/* The ranks' generators have one seed, so they shuffle the samples alike. */
static double train_epoch(tarry_engine *engine, tarry_comm *comm, tarry_generator *random,
                          tarry_tree *net, const samples *train, int epoch, int epochs) {
    const int64_t size = batch_size(train->count), steps = train->count / size;
    const int64_t first = size * tarry_comm_rank(comm) / tarry_comm_size(comm);
    const int64_t end = size * (tarry_comm_rank(comm) + 1) / tarry_comm_size(comm);
    tarry_scope *scope = tarry_scope_open(engine), *step_scope = tarry_scope_open(engine);
    tarry_array *order = tarry_op_permutation(scope, random, train->count);
    tarry_array *loss = tarry_op_zeros(scope, NULL, 0, TARRY_F32);

    /* We wait for a batch to come free, which keeps us only a few steps ahead. */
    batch shares[BATCHES_AHEAD];
    for (int i = 0; i < BATCHES_AHEAD; i++)
        shares[i] = new_batch(scope, end - first);

    for (int64_t step = 0; step < steps; step++) {
        double rate = learning_rate(epoch * steps + step, epochs * steps) / (double)size;
        batch share = shares[step % BATCHES_AHEAD];
        check(tarry_array_wait_to_write(share.images, TARRY_FOREVER));
        queue_batch(share, train, order, step * size + first);
        tarry_op_add_into(step_scope, loss, loss,
                          learn_together(step_scope, comm, net, share, rate));
        check(tarry_scope_reset(step_scope));
    }

    float sum = 0;
    check(tarry_comm_allreduce(comm, loss, loss, TARRY_REDUCE_SUM));
    check(tarry_array_read(loss, &sum, sizeof sum, TARRY_FOREVER));
    check(tarry_scope_close(step_scope));
    check(tarry_scope_close(scope));
    return sum / (double)(steps * size);
}

static void train_and_test(tarry_engine *engine, tarry_comm *comm, const dataset *data,
                           const train_options *options) {
    const int rank = tarry_comm_rank(comm);
    tarry_generator *random = NULL;
    check(tarry_generator_create(SEED, &random));
    tarry_tree *net = new_network(engine, random);
    /* Another kind of processor could have rounded the random weights differently. */
    check(tarry_comm_broadcast_tree(comm, net, 0));

    for (int epoch = 0; epoch < options->epochs; epoch++) {
        double loss = train_epoch(engine, comm, random, net, &data->train, epoch, options->epochs);
        if (rank == 0)
            printf("epoch %d of %d: loss %.4f\n", epoch + 1, options->epochs, loss);
    }
    printf("rank %d has the weights checksum %016" PRIx64 "\n", rank, checksum(net));
    if (rank == 0)
        printf("test accuracy: %.2f\n", measure_accuracy(engine, random, net, &data->test));
    if (rank == 0 && options->save)
        save_network(net, options->save);
    tarry_tree_release(net);
    tarry_generator_release(random);
}

int main(int argc, char **argv) {
    train_options options = parse_options(argc, argv);
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    dataset data;
    check(options.folder ? dataset_load(options.folder, &data) : dataset_generate(&data));

    tarry_engine *engine = NULL;
    tarry_comm *comm = NULL;
    tarry_engine_options settings = {.size = sizeof settings, .workers = options.workers};
    check(tarry_engine_create(&settings, &engine));
    check(tarry_comm_create(engine, MPI_COMM_WORLD, &comm));

    train_and_test(engine, comm, &data, &options);

    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_comm_release(comm);
    tarry_engine_release(engine);
    dataset_free(&data);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
