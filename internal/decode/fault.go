package decode

import "fmt"

// fault is a panic that was caught.
type fault struct{ cause string }

func (f *fault) Error() string {
	return fmt.Sprintf("a bug in Silt stopped it (panic: %s); please report this, with the stack in the log", f.cause)
}

// contain turns a panic in some work into a *fault. A file that trips a bug would otherwise end every worker that meets it.
func (p *Plan) contain(what string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &fault{fmt.Sprint(cause)}
			p.OnPanic(what, fmt.Sprint(cause))
		}
	}()
	return work()
}
