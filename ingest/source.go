package ingest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/lakekit/lakekit/storage"
)

// source is where one file's bytes come from.
type source struct {
	location string
	options  Options
	// copyPath is a temporary file with the bytes of a pipe, or of gzipped Parquet.
	copyPath string
	// drained is set once a pipe has been opened, since it cannot be read again.
	drained bool
	// pinned is set once later reads must find the bytes that earlier ones did.
	pinned bool
	seen   *fingerprint
	// origin and filling are shared by the files of an input.
	origin  *origin
	filling *filling
	// nameInFolder, if set, goes in [Options.FileColumn] in place of the base name.
	nameInFolder string
	// quarantine is set during a load that sets bad rows aside.
	quarantine *quarantine
}

func (s *source) name() string {
	if s.location == "-" {
		return "standard input"
	}
	return s.location
}

// read opens the file for use, and names it in any error. With again, it can be
// read another time even if it is a pipe.
func (s *source) read(ctx context.Context, again bool, use func(file) error) error {
	if err := s.readUnnamed(ctx, again, use); err != nil {
		return inFile(s.name(), err)
	}
	return nil
}

func (s *source) readUnnamed(ctx context.Context, again bool, use func(file) error) error {
	use, err := s.filled(use)
	if err != nil {
		return err
	}
	use = s.quarantine.sifting(s, use)
	pipe, err := s.openPipe()
	if err != nil {
		return err
	}
	if pipe != nil {
		defer pipe.Close()
	}
	format := s.options.Format
	if format == "" {
		if format, err = formatOf(s.location); err != nil {
			return err
		}
	}
	if pipe != nil {
		stream := &countedReader{pipe, s.counter(-1)}
		if !again && format != Parquet {
			return s.readText(stream, format, use)
		}
		if err := s.keepCopy(stream); err != nil {
			return err
		}
	}
	return s.readStored(ctx, format, use)
}

// openPipe returns nil if the location is not a pipe, or has a copy.
func (s *source) openPipe() (io.ReadCloser, error) {
	switch {
	case s.copyPath != "":
		return nil, nil
	case s.drained:
		return nil, errors.New("a pipe can be read only once")
	case s.location == "-" && s.options.Stdin == nil:
		return nil, errors.New("Options.Stdin is not set")
	case s.location == "-":
		s.drained = true
		return io.NopCloser(s.options.Stdin), nil
	}
	info, err := os.Stat(s.location)
	switch {
	case err == nil && info.IsDir():
		return nil, errors.New("it is a folder; name the files in it")
	case err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0:
		s.drained = true
		return os.Open(s.location)
	}
	return nil, nil // the store knows other locations, and reports a missing file
}

func (s *source) readStored(ctx context.Context, format Format, use func(file) error) error {
	store, location := s.options.Store, s.location
	if s.copyPath != "" {
		store, location = storage.New(nil), s.copyPath
	}
	stored, err := store.Open(ctx, location, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer stored.Close()
	if s.pinned && s.copyPath == "" {
		if stored, err = s.pin(stored); err != nil {
			return err
		}
	}
	counted := &countedFile{stored, s.counter(stored.Size())}
	stream := bufio.NewReader(io.NewSectionReader(counted, 0, stored.Size()))
	switch {
	case format != Parquet:
		return s.readText(stream, format, use)
	case !startsWith(stream, gzipMagic):
		return use(&parquetFile{file: counted})
	}
	if err := s.keepCopy(stream); err != nil {
		return err
	}
	return s.readStored(ctx, format, use)
}

func (s *source) readText(stream io.Reader, format Format, use func(file) error) error {
	text, err := unzipped(stream)
	if err != nil {
		return err
	}
	if text, err = decoded(text, s.options.Encoding); err != nil {
		return err
	}
	switch format {
	case JSON:
		return use(&jsonFile{text: text, dateOrder: s.options.DateOrder})
	case Debezium:
		return use(&debeziumFile{jsonFile{text: text, skipNulls: true}, s.options, s.origin})
	}
	f := &csvFile{text: text, delimiter: ',', options: s.options}
	if format == TSV {
		f.delimiter = '\t'
	}
	if !s.drained || s.copyPath != "" {
		f.reopen = func(ctx context.Context, use func(*csvFile) error) error {
			return s.readStored(ctx, format, func(again file) error { return use(again.(*csvFile)) })
		}
	}
	return use(f)
}

func startsWith(r *bufio.Reader, prefix string) bool {
	start, _ := r.Peek(len(prefix)) // files and gzip streams repeat their errors
	return string(start) == prefix
}

// keepCopy unzips stream into a temporary file, which is read from then on.
func (s *source) keepCopy(stream io.Reader) error {
	plain, err := unzipped(stream)
	if err != nil {
		return err
	}
	temporary, err := os.CreateTemp("", "lakekit-input-*")
	if err != nil {
		return err
	}
	s.copyPath = temporary.Name()
	_, err = io.Copy(temporary, plain)
	if err = errors.Join(err, temporary.Close()); err != nil {
		return errors.Join(err, s.removeCopy())
	}
	return nil
}

func (s *source) removeCopy() error {
	if s.copyPath == "" {
		return nil
	}
	path := s.copyPath
	s.copyPath = ""
	return os.Remove(path)
}
