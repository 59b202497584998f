package catalogs

import (
	"os"
	"testing"
)

func TestEveryCommand(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]func(*testing.T) *site{
		"Glue":               func(t *testing.T) *site { return inGlue(t).site },
		"Unity":              inUnity,
		"Iceberg on a disk":  icebergByPath,
		"Iceberg in MinIO":   icebergInMinIO,
		"Iceberg in Azurite": icebergInAzurite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kind(t).useEveryCommand()
		})
	}
}

// useEveryCommand takes a table through its life. Only the first load is told the format, or where the table and its state go.
func (s *site) useEveryCommand() {
	s.loadAsPlanned()
	s.mendAsAdvised()
	s.look()
	s.put("in/a.json", `{"id":1,"n":"one","card":"Zcard"}`)
	s.silt("replay", "a.json")
	s.expectNoWrite(func() {
		for _, command := range [][]string{{"retype", "id STRING"}, {"replay", "a.json"}, {"unload", "b.json"}, {"compact"}, {"vacuum", "--retention", "0"}} {
			s.expectIn(s.silt(command[0], append(command[1:], "--dry-run")...).Stdout, "ould ")
		}
	})
	s.takeBack()
	if places := s.placesOf(s.secrets()...); len(places) > 0 {
		s.Errorf("a secret is in %q", places)
	}
}

func (s *site) loadAsPlanned() {
	s.put("in/a.json", `{"id":1,"n":1,"card":"Zcard"}`)
	s.expectNoWrite(func() { s.silt("plan", s.first()...) })
	s.expectIn(s.start("status").Wait(s).Expect(s, 1).Stderr, "no table")
	s.follow(s.silt("plan", s.first()...), "silt load")
	s.expectListed("id bigint,n bigint,card string")
}

func (s *site) mendAsAdvised() {
	s.put("in/b.json", `{"id":2,"n":"many","who":"Zwho"}`)
	s.put("in/c.json", "junk")
	loaded := s.start("load", "--infer-column-types").Wait(s).Expect(s, 4)
	s.expectListed("id bigint,n bigint,card string,who string")
	s.put("in/c.json", `{"id":3}`)
	s.follow(loaded, "silt replay")
	s.follow(loaded, "silt rescued")
	s.follow(s.silt("rescued"), "silt retype")
	s.expectListed("id bigint,n string,card string,who string")
	s.expectRows(`{"card":"Zcard","id":1,"n":"1"}`, `{"id":2,"n":"many","who":"Zwho"}`, `{"id":3}`)
}

func (s *site) look() {
	s.expectIn(s.silt("status").Stdout, "healthy", "3 rows from 3 files")
	s.expectIn(s.silt("show").Stdout, "many")
	s.expectIn(s.silt("files").Stdout, "a.json", "b.json", "c.json")
	s.expectIn(s.silt("schema").Stdout, "n STRING", "who STRING")
	s.expectIn(s.silt("plan").Stdout, "Would load 0 files")
	ui := s.start("ui", "--http", "127.0.0.1:0")
	s.expectIn(s.page(ui), "healthy")
	s.stop(ui)
}

func (s *site) takeBack() {
	s.expectIn(s.silt("compact").Stdout, "Joined")
	s.silt("unload", "b.json")
	s.expectErased("Zwho", ".parquet")
	s.silt("retype", "--drop", "card")
	s.expectErased("Zcard", ".parquet")
	s.expectListed("id bigint,n string,who string")
	s.put("in/d.json", `{"id":4}`)
	s.silt("load", "--infer-column-types")
	s.expectRows(`{"id":1,"n":"one"}`, `{"id":3}`, `{"id":4}`)
}

// loseTheState follows the advice that a load gives when its state is gone.
func (s *site) loseTheState(folder string) {
	s.arrive(0, 1)
	s.silt("load", s.first()...)
	s.ok(os.RemoveAll(s.path(folder)))
	s.arrive(1, 2)
	s.follow(s.follow(s.start("load").Wait(s).Expect(s, 1), "silt adopt"), "silt load")
	s.expectArrived(2)
}

// adopt takes over a table that has the row of in/0.json, and that file's path in the column file.
func (s *site) adopt(flags ...string) {
	s.arrive(0, 2)
	flags = append(flags, "--path-column", "file")
	s.expectNoWrite(func() { s.expectIn(s.silt("adopt", append(flags, "--dry-run")...).Stdout, "1 file as loaded") })
	s.follow(s.silt("adopt", flags...), "silt load")
	s.expectRows(`{"file":"`+s.path("in/0.json")+`","id":0}`, `{"file":"file://`+s.path("in/1.json")+`","id":1}`)
	s.silt("unload", "0.json")
	s.expectRows(`{"file":"file://` + s.path("in/1.json") + `","id":1}`)
}
