package commtest_test

import (
	"context"
	"fmt"

	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/shm"
)

// Job fits wherever a rank's function is expected, so it can test the
// transports of any launcher.
func ExampleJob() {
	fmt.Println(shm.Run(context.Background(), 2, commtest.Job))
	// Output: <nil>
}
