package expr

import "golang.org/x/text/cases"

// kernel marks every row of out, which has been reset, and gives the valid ones their values.
// It is shared by goroutines, so what it must remember goes in the frame.
type kernel func(f *frame, out *vector, args []*vector)

// What an expression may make for one row, counting every step: so many bytes, and so many more for each byte that it reads.
// The limit is by row so that a result does not depend on the rows beside it.
const (
	freeBytes    = 64 << 10
	bytesPerByte = 32
	mostBytes    = 256 << 20
)

// frame is the memory that kernels work in.
type frame struct {
	// text has the strings made for this batch, and room after them.
	text []byte
	// scratch is for a kernel to use as it likes.
	scratch []byte
	inputs  []*vector
	// spent has the bytes made for each row, and granted the limit of those rows that have needed more than freeBytes.
	spent   []int
	granted map[int]int
	// casers are for upper and lower case, and are made when a text that is not ASCII needs them.
	casers [2]*cases.Caser
}

func (f *frame) reset(rows int) {
	f.text, f.spent = f.text[:0], sized(f.spent, rows)
	clear(f.spent)
	clear(f.granted)
}

// affords reports whether a row may have some more bytes. A kernel whose result can be many times its input asks as it goes.
func (f *frame) affords(row, bytes int) bool {
	return f.spent[row]+bytes <= freeBytes || f.spent[row]+bytes <= f.limit(row)
}

func (f *frame) limit(row int) int {
	limit, known := f.granted[row]
	if !known {
		for _, input := range f.inputs {
			limit += input.size(row)
		}
		if limit = min(freeBytes+bytesPerByte*limit, mostBytes); f.granted == nil {
			f.granted = map[int]int{}
		}
		f.granted[row] = limit
	}
	return limit
}

// spend counts bytes against a row's limit.
func (f *frame) spend(row, bytes int) mark {
	if !f.affords(row, bytes) {
		return tooLarge
	}
	f.spent[row] += bytes
	return valid
}

// room is an empty slice to append a new string to.
func (f *frame) room() []byte { return f.text[len(f.text):] }

// keep makes what was appended to room last until the next batch.
func (f *frame) keep(text []byte) string {
	if end := len(f.text) + len(text); end <= cap(f.text) {
		f.text = f.text[:end]
	} else { // It outgrew the room, so append has moved it. The strings before it keep the old memory alive.
		f.text = make([]byte, 0, min(2*end, 4<<20))
	}
	return view(text)
}

// inherit gives each row the mark of its first argument that has no value. That is the rule of most functions,
// which in Spark evaluate their arguments in order and stop at a null.
func inherit(out *vector, args ...*vector) {
	marks := out.marks
	clear(marks)
	allValid := true
	for _, arg := range args {
		if countMarks(arg.marks, valid) == len(arg.marks) {
			continue
		}
		if allValid && arg.mask != 0 {
			copy(marks, arg.marks)
		} else {
			for i, m := range marks {
				marks[i] = m | arg.mark(i)*mark(boolean(m == valid))
			}
		}
		allValid = false
	}
}

// inheritErrors gives each row the first error among its arguments, in place of any other mark.
// That is the rule of the functions that evaluate every argument.
func inheritErrors(out *vector, args ...*vector) {
	for k := len(args) - 1; k >= 0; k-- {
		if arg := args[k]; !noErrors(arg.marks) {
			for i := range out.marks {
				if m := arg.mark(i); m.failed() {
					out.marks[i] = m
				}
			}
		}
	}
}

// unary lifts a function of one value over vectors.
func unary[A, R scalar](fn func(A) (R, mark)) kernel {
	return func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		as, results, marks, mask := values[A](args[0]), values[R](out), out.marks, args[0].mask
		for i, m := range marks {
			if m == valid {
				results[i], marks[i] = fn(as[i&mask])
			}
		}
	}
}

// binaryOf lifts a function of two values over vectors.
func binaryOf[A, B, R scalar](fn func(A, B) (R, mark)) kernel {
	return func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		as, bs, results, marks := values[A](args[0]), values[B](args[1]), values[R](out), out.marks
		aMask, bMask := args[0].mask, args[1].mask
		for i, m := range marks {
			if m == valid {
				results[i], marks[i] = fn(as[i&aMask], bs[i&bMask])
			}
		}
	}
}

// byRow lifts a function that reads its own arguments, none of which is null.
func byRow[R scalar](fn func(f *frame, args []*vector, row int) (R, mark)) kernel {
	return func(f *frame, out *vector, args []*vector) {
		inherit(out, args...)
		results := values[R](out)
		for i, m := range out.marks {
			if m == valid {
				results[i], out.marks[i] = fn(f, args, i)
			}
		}
	}
}

// writer appends a row's new string to an empty dst.
type writer func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark)

// writing lifts a writer, none of whose arguments is null.
func writing(write writer) kernel {
	return func(f *frame, out *vector, args []*vector) {
		inherit(out, args...)
		write.validRows(f, out, args)
	}
}

func (write writer) validRows(f *frame, out *vector, args []*vector) {
	for i, m := range out.marks {
		if m != valid {
			continue
		}
		text, m := write(f, f.room(), args, i)
		if m == valid {
			m = f.spend(i, len(text))
		}
		if out.marks[i] = m; m == valid {
			out.texts[i] = f.keep(text)
		}
	}
}

func copyRows(_ *frame, out *vector, args []*vector) {
	for i := range out.marks {
		out.set(i, args[0], i)
	}
}

func boolean(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
