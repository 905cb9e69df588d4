test_programs += tests/ndarray/trees/tree-tests
tests_ndarray_trees_tree_tests_LDADD = $(test_libs)
tests_ndarray_trees_tree_tests_SOURCES = $(test_support)
tests_ndarray_trees_tree_tests_SOURCES += tests/ndarray/trees/building.h
tests_ndarray_trees_tree_tests_SOURCES += tests/ndarray/trees/model_clone_test.c
tests_ndarray_trees_tree_tests_SOURCES += tests/ndarray/trees/nodes_test.c
tests_ndarray_trees_tree_tests_SOURCES += tests/ndarray/trees/tree_file_test.c
