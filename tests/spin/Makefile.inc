## The models use nothing that is built, so one build is enough.
if !SANITIZE
TESTS += tests/spin/model.sh
endif
EXTRA_DIST += tests/spin/README.md
EXTRA_DIST += tests/spin/allocation.pml
EXTRA_DIST += tests/spin/backlog.pml
EXTRA_DIST += tests/spin/model.sh
EXTRA_DIST += tests/spin/loops.pml
EXTRA_DIST += tests/spin/promise.pml
EXTRA_DIST += tests/spin/queues.pml
EXTRA_DIST += tests/spin/tiles.pml
EXTRA_DIST += tests/spin/workers.pml
