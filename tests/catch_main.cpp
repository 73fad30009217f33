// For Catch2 2, whose packages need not come with a main.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
